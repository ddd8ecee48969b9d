"""Train and run the Transformer of "Attention Is All You Need" for translation."""

__version__ = "0.1.0"
