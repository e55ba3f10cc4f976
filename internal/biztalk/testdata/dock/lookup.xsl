<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:x="urn:assembly">
  <xsl:output method="xml"/>
  <xsl:template match="/"><xsl:value-of select="x:Find(.)"/></xsl:template>
</xsl:stylesheet>
