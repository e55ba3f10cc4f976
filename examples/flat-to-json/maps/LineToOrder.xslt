<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/Line">
    <Order>
      <id><xsl:value-of select="Fields/Number"/></id>
      <customer>
        <name><xsl:value-of select="Fields/Customer"/></name>
        <region><xsl:value-of select="Fields/Region"/></region>
      </customer>
      <placed><xsl:value-of select="Fields/Date"/></placed>
      <total><xsl:value-of select="format-number(Fields/Quantity * Fields/Price, '0.00')"/></total>
      <rush><xsl:value-of select="Fields/Rush = 'Y'"/></rush>
    </Order>
  </xsl:template>
</xsl:stylesheet>
