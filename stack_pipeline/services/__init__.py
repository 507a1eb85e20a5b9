"""What a user does with a workspace, the same through every door."""
