"""Section 3 of "Attention Is All You Need", in its order and with its names."""

from nmt_cli.model.transformer import Transformer

__all__ = ["Transformer"]
