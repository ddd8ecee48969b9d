"""A model on disk: its record in config.json, its weights, and its vocabulary's files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nmt_cli.checkpoint.record import (
    MODEL_FORMAT,
    Digests,
    InputLimits,
    ModelRecord,
    read_record,
    read_vocabulary,
    write_record,
)
from nmt_cli.checkpoint.screen import SCREEN_FILE, StoredScreen
from nmt_cli.checkpoint.tensor_file import Blocks
from nmt_cli.checkpoint.weights import INT8_FILE, WEIGHTS_FILE, read_weights, write_weights
from nmt_cli.config import DecodeConfig, ModelConfig
from nmt_cli.model import Transformer
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import Direction
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.loader import VOCABULARY_FILES
from nmt_cli.vocabulary.special import NEVER_WRITTEN

MODEL_FILES = (MODEL_FORMAT.header, WEIGHTS_FILE, INT8_FILE, SCREEN_FILE, *VOCABULARY_FILES)
_OUTPUT_BIAS = "embedding.output_bias"


@dataclass(frozen=True)
class Model:
    """All that translation needs."""

    record: ModelRecord
    vocabulary: Vocabulary
    weights: Mapping[str, Tensor]
    screen: StoredScreen | None = None  # It fits only the weights as loaded, so `save` leaves it.

    @staticmethod
    def load(folder: Path) -> "Model":
        record, digests = read_record(folder)
        vocabulary = read_vocabulary(folder, record, digests)
        weights = read_weights(folder, _layout(record, vocabulary), digests)
        if record.never_written and _OUTPUT_BIAS in weights:
            pieces = torch.tensor(record.never_written)
            bias = weights[_OUTPUT_BIAS].index_fill(0, pieces, NEVER_WRITTEN)
            weights = {**weights, _OUTPUT_BIAS: bias}
        screen = None
        if digests.screen:
            screen = StoredScreen(folder, digests.screen, len(vocabulary), record.model.d_model)
        return Model(replace(record, never_written=()), vocabulary, weights, screen)

    def save(self, folder: Path) -> None:
        save_in_blocks(folder, self.record, self.vocabulary, self.weights.items())

    def transformer(self) -> Transformer:
        return Transformer.from_weights(self.config, self.weights, self.vocabulary.special)

    def with_record(self, **changes: Any) -> "Model":
        return replace(self, record=replace(self.record, **changes))

    def towards(self, languages: Languages | None) -> "Model":
        """The same model, with the direction that a user named as its default."""
        directions = self.record.directions
        chosen = directions.choose(languages).languages
        return self.with_record(directions=replace(directions, default=chosen))

    @property
    def direction(self) -> Direction:
        """If the model has several and no default, this raises the error that lists them."""
        return self.record.directions.choose()

    @property
    def languages(self) -> Languages:
        return self.direction.languages

    @property
    def config(self) -> ModelConfig:
        return self.record.model

    @property
    def decode(self) -> DecodeConfig:
        return self.record.decode

    @property
    def limits(self) -> InputLimits:
        return self.record.limits


def save_in_blocks(
    folder: Path, record: ModelRecord, vocabulary: Vocabulary, blocks: Blocks
) -> None:
    """Writes a model whose weights need never be in memory all at once."""
    checksums = write_weights(folder, _layout(record, vocabulary), blocks)
    vocabulary.save(folder)
    write_record(folder, record, Digests(vocabulary.digest, *checksums))


def _layout(record: ModelRecord, vocabulary: Vocabulary) -> dict[str, Tensor]:
    with torch.device("meta"):
        return Transformer(record.model, len(vocabulary)).state_dict()
