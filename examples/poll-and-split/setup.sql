create table orders (
    id       int generated always as identity primary key,
    customer text not null,
    region   text,
    total    numeric(12, 2) not null,
    placed   timestamptz not null default now(),
    taken    boolean not null default false
);
create index on orders (id) where not taken;

create table ledger (
    order_id int primary key,
    total    numeric(12, 2) not null,
    placed   timestamptz not null
);

insert into orders (customer, region, total, placed) values
    ('Müller & Söhne', 'EU', 58.00, '2026-03-02 09:30:00+01'),
    ('Harbor Supply', 'US', 1200.50, '2026-03-02 10:00:00-05'),
    ('Walk-in', null, 7.25, '2026-03-02 16:45:00+00');
