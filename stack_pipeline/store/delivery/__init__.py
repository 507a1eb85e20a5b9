"""What delivery stores and reads: the outbox, the log of attempts, and what is news."""
