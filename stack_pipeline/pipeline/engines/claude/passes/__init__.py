"""What Claude is asked about a day: links, pairs, stacks and accounts, in that order."""
