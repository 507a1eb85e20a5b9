"""What the user gave us: messages, corrections and dialogues."""
