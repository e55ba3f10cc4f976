schemas: [schemas]

receive:
  stock:
    reply_maps: [{file: maps/ItemToResponse.xslt, from: item}]
    locations:
      soap:
        http:
          listen: ${LISTEN:-127.0.0.1:8080}
          path: /stock
          reply: true
          reply_timeout: 10s
          soap:
            actions: {GetStock: "urn:example:stock/GetStock"}
            wsdl: stock.wsdl
        pipeline:
          validate: true
          promote: {Sku: {path: /GetStock/Sku}}

send:
  warehouse:
    filter: BTS.Operation == "GetStock"
    http:
      url: ${WAREHOUSE:-http://127.0.0.1:8081}/items/%Sku%.xml
      method: GET
      reply: true
    retry: {count: 2, interval: 1s}
    reply_pipeline: {validate: true}
