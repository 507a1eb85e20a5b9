"""What goes with a visitor from page to page: who they are, what they chose, and where from."""
