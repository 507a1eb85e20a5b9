"""What the stages write, and the ledger of what is done."""
