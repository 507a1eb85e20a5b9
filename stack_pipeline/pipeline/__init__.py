"""Which days are pending, and the stages and engines that analyse them."""
