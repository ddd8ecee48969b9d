"""Corpora, cleaning, prepared data and batch plans."""
