"""Files that hold both sides of a corpus."""
