"""Which days are pending, and the stages, groupers and writers that analyse them."""
