schemas: [./schemas]

receive:
  orders:
    locations:
      database:
        sql:
          connection: ${DB}
          name: Pending
          poll: 5s
          while_found: true
          query: |
            update orders set taken = true
            where id in (select id from orders where not taken order by id limit 1000)
            returning id, customer, region, total, placed
        pipeline:
          promote:
            OrderId: {path: /TypedPollingResultSet0/id}
            Region: {path: /TypedPollingResultSet0/region}

# A crash can repeat a poll. Both ports go by the order's own key, so a repeat does no harm.
send:
  files:
    filter: exists OrderId
    file: {folder: ./out, name: "order-%OrderId%.xml", mode: overwrite}
  ledger:
    filter: Region == "EU"
    sql:
      connection: ${DB}
      statement: insert into ledger values (:id, :total, :placed) on conflict (order_id) do nothing
      parameters:
        id: OrderId
        total: /TypedPollingResultSet0/total
        placed: /TypedPollingResultSet0/placed
