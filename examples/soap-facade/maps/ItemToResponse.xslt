<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/item">
    <GetStockResponse xmlns="urn:example:stock">
      <Name><xsl:value-of select="@name"/></Name>
      <Available><xsl:value-of select="sum(bin/@count)"/></Available>
    </GetStockResponse>
  </xsl:template>
</xsl:stylesheet>
