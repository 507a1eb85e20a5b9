"""Files, text, JSON, tables and times, whichever app wrote them."""
