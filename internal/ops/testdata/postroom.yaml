schemas: [./schemas]
console: "off"
receive:
  orders:
    locations:
      alone: # a bad document is suspended alone
        file: {folder: ./in/alone}
        pipeline: {recoverable: true, validate: true}
      whole:
        file: {folder: ./in/whole}
send:
  eu:
    filter: Region == "EU" and Sender == "acme"
    file: {folder: ./out/eu, name: "%MessageID%.xml"}
    retry: {count: 0}
  large:
    filter: Total > 1000
    file: {folder: ./out/large, name: "%MessageID%.xml"}
    retry: {count: 0}
