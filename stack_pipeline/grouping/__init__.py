"""Rules, reply links, stack matching and episodes: records in, records out."""
