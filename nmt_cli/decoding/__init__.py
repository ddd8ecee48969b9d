"""From a model and source text to translations."""
