"""The code that runs the model for the search, on each kind of hardware."""
