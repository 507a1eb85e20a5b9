"""One module a format: bytes in, posts out. `detection` works out which one a file needs."""
