"""How good translations are, and where they differ."""
