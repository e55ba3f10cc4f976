schemas: [schemas]

receive:
  stock:
    locations:
      api:
        http:
          listen: ${LISTEN:-127.0.0.1:8080}
          path: /stock/{Sku}
          methods: [GET]
          reply: true
          reply_timeout: 10s
        reply_pipeline: {json: {}}

send:
  database:
    filter: BTS.ReceivePortName == "stock"
    sql:
      connection: ${DB}
      statement: select * from stock_of(:sku)
      parameters: {sku: Sku}
      reply: true
      concurrency: 4
    retry: {count: 2, interval: 1s}
