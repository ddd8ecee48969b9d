"""A model on disk: config.json, model.safetensors and sentencepiece.model."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from nmt_cli.config import MAX_PIECES, MAX_POSITIONS, DecodeConfig, ModelConfig, TrainConfig
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.model import Transformer
from nmt_cli.storage import Format, check_digests, digest, reading
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.joint import VOCABULARY_FILE
from nmt_cli.vocabulary.loader import load_vocabulary
from nmt_cli.vocabulary.marian import MARIAN_FILES

MODEL_FORMAT = Format("nmt model", 1, "config.json")
WEIGHTS_FILE = "model.safetensors"
MODEL_FILES = (MODEL_FORMAT.header, WEIGHTS_FILE, VOCABULARY_FILE, *MARIAN_FILES)
_LEAST_LONGEST_SOURCE = 40


@dataclass(frozen=True)
class Experience:
    """What training has prepared a model for, which decides how text is fed to it."""

    longest_source: int = MAX_PIECES  # on longer sentences a model leaves words out
    carries_spans: bool = False

    @staticmethod
    def of(dataset: Dataset, config: TrainConfig) -> "Experience":
        usual = 1.25 * np.percentile(dataset.train.lengths[:, 0], 99.9)
        longest = int(np.clip(usual, _LEAST_LONGEST_SOURCE, MAX_POSITIONS - 1))
        return Experience(longest, bool(config.span_share and len(dataset.lessons)))

    def after(self, earlier: "Experience") -> "Experience":
        return replace(self, longest_source=max(self.longest_source, earlier.longest_source))

    def __post_init__(self) -> None:
        if type(self.longest_source) is not int or not 1 < self.longest_source < MAX_POSITIONS:
            raise ValueError(f"longest_source must be from 2 to {MAX_POSITIONS - 1}")


@dataclass(frozen=True)
class Model:
    """All that translation needs."""

    languages: Languages
    config: ModelConfig
    decode: DecodeConfig
    vocabulary: Vocabulary
    weights: dict[str, Tensor]
    experience: Experience = Experience()

    @staticmethod
    def load(folder: Path) -> "Model":
        header = MODEL_FORMAT.read(folder)
        vocabulary = load_vocabulary(folder)
        with reading(folder / MODEL_FORMAT.header, NmtError):
            languages = Languages(*header["languages"])
            config, decode = ModelConfig(**header["model"]), DecodeConfig(**header["decode"])
            experience = Experience(**header["experience"])
            expected_vocabulary, checksum = header["vocabulary_sha256"], header["weights_sha256"]
        if vocabulary.digest != expected_vocabulary:
            raise DamagedError(f"The vocabulary in {folder} is not the one its model learnt with.")
        check_digests(folder, {WEIGHTS_FILE: checksum})
        weights = read_tensors(folder / WEIGHTS_FILE)
        with torch.device("meta"):
            expected = Transformer(config, len(vocabulary)).state_dict()
        if _layout(weights) != _layout(expected):
            raise DamagedError(f"The weights in {folder} do not fit its {MODEL_FORMAT.header}.")
        return Model(languages, config, decode, vocabulary, weights, experience)

    def save(self, folder: Path) -> None:
        write_tensors(folder / WEIGHTS_FILE, self.weights)
        header = {
            "languages": self.languages,
            "model": asdict(self.config),
            "decode": asdict(self.decode),
            "experience": asdict(self.experience),
            "vocabulary_sha256": self.vocabulary.digest,
            "weights_sha256": digest(folder / WEIGHTS_FILE),
        }
        MODEL_FORMAT.write(folder, header)
        self.vocabulary.save(folder)

    def transformer(self) -> Transformer:
        return Transformer.from_weights(self.config, self.weights)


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
