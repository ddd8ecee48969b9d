"""Tries everything that nmt does on a GPU, and prints a table to paste into a bug report."""
