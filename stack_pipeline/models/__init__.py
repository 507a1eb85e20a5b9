"""The shipped encoder and the downloaded embedding model, behind one runner."""
