"""Live connections: one module for each chat service, and the sync that drives them."""
