<?xml version="1.0" encoding="UTF-8"?>
<item sku="A-100" name="Crème brûlée torch">
  <bin count="12"/>
  <bin count="30"/>
</item>
