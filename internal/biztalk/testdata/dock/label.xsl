<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:x="urn:assembly">
  <xsl:output method="text"/><xsl:param name="unit" select="'t'"/>
  <xsl:template match="/"><xsl:value-of select="concat(*/@tonnes, $unit)"/></xsl:template>
</xsl:stylesheet>
