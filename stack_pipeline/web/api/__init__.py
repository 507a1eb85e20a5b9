"""The JSON routes. Their names are a promise to scripts: add to them, never change them."""
