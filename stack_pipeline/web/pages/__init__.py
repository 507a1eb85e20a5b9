"""The pages, rendered on the server. Each works without script, and a GET changes nothing."""
