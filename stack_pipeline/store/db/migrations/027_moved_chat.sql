-- Whether the last sync found a chat that has moved out of its reach. A digest may say that much,
-- but not the error, which names the channel.
ALTER TABLE syncs ADD COLUMN has_moved BOOLEAN DEFAULT false;
