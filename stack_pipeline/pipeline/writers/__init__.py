"""A writer says what happened in a stack."""
