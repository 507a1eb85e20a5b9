"""One module or folder an app: bytes in, posts out."""
