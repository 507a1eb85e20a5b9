"""The gateway to Claude, the prompts, and the engine that has Claude judge and write."""
