"""First weights for the pieces that a corpus added to a model's vocabulary."""

import unicodedata

import torch
from torch import Tensor

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.vocabulary.interface import Vocabulary

# The weights that have a row for each piece.
PIECE_TABLES = ("embedding.weight", "embedding.output_weight", "embedding.output_bias")
_NOISE = 0.5  # of the table's spread, which tells new pieces apart
_SAMPLED_ROWS = 4096  # give a table's mean and spread well enough


def grown_table(table: Tensor, model: Model, vocabulary: Vocabulary, seed: int) -> Tensor:
    """Returns a copy with a row for each piece of `vocabulary`. New rows start near their kin."""
    generator = torch.Generator().manual_seed(seed)
    is_text = torch.ones(len(table), dtype=torch.bool)
    is_text[model.vocabulary.banned] = False
    text_pieces = is_text.nonzero().flatten()
    sample = table[text_pieces[:: 1 + len(text_pieces) // _SAMPLED_ROWS]].float()
    mean, spread = sample.mean(0), sample.std(0)
    grown = torch.empty(len(vocabulary), *table.shape[1:])
    grown[: len(table)] = table
    for piece in range(len(table), len(vocabulary)):
        kin = _kin(vocabulary.names[piece], model)
        centre = grown[kin].mean(0) if kin else mean
        grown[piece] = centre + _NOISE * spread * torch.randn(mean.shape, generator=generator)
    return grown


def _kin(name: str, model: Model) -> list[int]:
    """A tag is like the model's other prompts, Ä is like ä, and č is like c."""
    ids = model.vocabulary.ids
    if len(name) > 1:
        return sorted(ids[piece] for piece in model.record.directions.pieces())
    for relative in (name.lower(), unicodedata.normalize("NFD", name)[0]):
        if relative in ids:
            return [ids[relative]]
    return []
