"""What Claude is asked about a day: links, pairs, stacks and summaries, in that order."""
