"""The text around the model: what is done to a line before and after the search."""
