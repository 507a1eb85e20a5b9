"""Records in, records out. Nothing here touches storage."""
