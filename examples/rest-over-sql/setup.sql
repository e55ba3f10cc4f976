create table bins (sku text, place text, count int not null, primary key (sku, place));

insert into bins values ('A-100', 'Malmö', 5), ('A-100', 'Porto', 2), ('B-200', 'Leeds', 40);

create function stock_of(item text) returns table (place text, count int) language sql
    as 'select place, count from bins where sku = item order by place';
