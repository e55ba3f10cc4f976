"""Calls examples/soap-facade with zeep, and prints a line for each answer."""
import sys

import zeep
from lxml import etree
from zeep.wsa import WsAddressingPlugin

address = sys.argv[1]
for binding, plugins in ("Soap11", []), ("Soap12", []), ("Soap12", [WsAddressingPlugin()]):
    service = zeep.Client(address + "?wsdl", plugins=plugins).create_service("{urn:example:stock}" + binding, address)
    stock = service.GetStock("A-100")
    print(binding, stock.Name, stock.Available)
    secret = etree.Element("{urn:other}Secret", {"{http://schemas.xmlsoap.org/soap/envelope/}mustUnderstand": "1",
                                                 "{http://www.w3.org/2003/05/soap-envelope}mustUnderstand": "true"})
    for sku, headers in ("<none & such>", None), ("A-100", [secret]):
        try:
            service.GetStock(sku, _soapheaders=headers)
        except zeep.exceptions.Fault as fault:
            print(binding, fault.code, fault.detail[0].text, fault.message)
