"""Marian models in Transformers' format, in and out."""
