schemas: [./schemas]

receive:
  orders:
    maps: [maps/LineToOrder.xslt]
    locations:
      drop:
        file: {folder: ./in, mask: "*.csv"}
        pipeline:
          flat: Line
          validate: true
          recoverable: true
          promote: {OrderId: {path: /Order/id}}

send:
  shop:
    filter: exists OrderId
    pipeline: {json: {}}
    file: {folder: ./out, name: "order-%OrderId%.json"}
