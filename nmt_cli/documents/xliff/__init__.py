"""XLIFF 1 and 2, as documents and for the corpus reader."""
