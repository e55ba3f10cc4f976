# An example application. From this folder:
#
#   postroom check                        what the schemas and filters say
#   postroom run --until-idle batch.xml   route one envelope, then stop
#   postroom run                          watch ./in and serve the console

store: ./data
schemas: [./schemas]

receive:
  partners:
    locations:
      drop:
        file: {folder: ./in, mask: "*.xml"}
        pipeline:
          validate: true     # check each document against its schema
          recoverable: true  # suspend a bad document alone, and publish the rest

# A document goes to every port whose filter it matches.
send:
  orders-eu:
    filter: BTS.MessageType == "urn:example:order#Order" and Region == "EU"
    file: {folder: ./out/orders-eu, name: "%MessageID%.xml"}

  orders-world:
    filter: BTS.MessageType == "urn:example:order#Order" and Region != "EU"
    file: {folder: ./out/orders-world, name: "%MessageID%.xml"}

  invoices:
    filter: BTS.MessageType == "urn:example:invoice#Invoice"
    file: {folder: ./out/invoices, name: "%MessageID%.xml"}

  # Total comes from the document, and Sender from the envelope's header.
  review:
    filter: Total > 1000 and Sender == "Northwind"
    file: {folder: ./out/review, name: "%MessageID%.xml"}
