<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">
  <s:Body>
    <GetStock xmlns="urn:example:stock"><Sku>A-100</Sku></GetStock>
  </s:Body>
</s:Envelope>
