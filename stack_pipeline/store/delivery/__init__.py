"""What delivery stores: the outbox, and which conversations are private."""
