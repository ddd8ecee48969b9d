"""A file for each format: from a file to its segments, and back."""
