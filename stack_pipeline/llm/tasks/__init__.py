"""One module for each thing that a model is asked, with its prompt and the check of its reply."""
