"""Corpora, cleaning, the vocabulary, prepared data and batch plans."""
