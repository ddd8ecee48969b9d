"""A model on disk: its record in config.json, model.safetensors, and its vocabulary's files."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import safetensors.torch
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
from nmt_cli.config import DecodeConfig, ModelConfig
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.model import Transformer
from nmt_cli.storage import check_digests, digest, reading
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import Direction
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.loader import VOCABULARY_FILES

WEIGHTS_FILE = "model.safetensors"
MODEL_FILES = (MODEL_FORMAT.header, WEIGHTS_FILE, *VOCABULARY_FILES)


@dataclass(frozen=True)
class Model:
    """All that translation needs."""

    record: ModelRecord
    vocabulary: Vocabulary
    weights: dict[str, Tensor]

    @staticmethod
    def load(folder: Path) -> "Model":
        record, digests = read_record(folder)
        vocabulary = read_vocabulary(folder, record, digests)
        check_digests(folder, {WEIGHTS_FILE: digests.weights_sha256})
        weights = read_tensors(folder / WEIGHTS_FILE)
        with torch.device("meta"):
            expected = Transformer(record.model, len(vocabulary)).state_dict()
        if _layout(weights) != _layout(expected):
            raise DamagedError(f"The weights in {folder} do not fit its {MODEL_FORMAT.header}.")
        return Model(record, vocabulary, weights)

    def save(self, folder: Path) -> None:
        write_tensors(folder / WEIGHTS_FILE, self.weights)
        self.vocabulary.save(folder)
        digests = Digests(self.vocabulary.digest, digest(folder / WEIGHTS_FILE))
        write_record(folder, self.record, digests)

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
    folder: Path, record: ModelRecord, vocabulary: Vocabulary, blocks: Iterable[tuple[str, Tensor]]
) -> None:
    """A name that comes several times brings its tensor's next rows each time."""
    rows: dict[str, list[Tensor]] = {}
    for name, block in blocks:
        rows.setdefault(name, []).append(block)
    Model(record, vocabulary, {name: torch.cat(each) for name, each in rows.items()}).save(folder)


def read_tensors(path: Path) -> dict[str, Tensor]:
    with reading(path, safetensors.SafetensorError):
        return safetensors.torch.load_file(path)


def write_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    if not all(tensor.isfinite().all() for tensor in on_cpu.values()):
        raise NmtError(
            "The weights are no longer finite, so they were not saved.\n"
            "Run again with a lower train.learning_rate; earlier checkpoints are intact."
        )
    path.write_bytes(safetensors.torch.save(on_cpu))


def _layout(weights: dict[str, Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (tensor.shape, tensor.dtype) for name, tensor in weights.items()}
