"""A model on disk: config.json, model.safetensors and sentencepiece.model."""

from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from nmt_cli.config import DecodeConfig, ModelConfig
from nmt_cli.data.languages import Languages
from nmt_cli.data.vocabulary import VOCABULARY_FILE, Vocabulary
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.model import Transformer
from nmt_cli.storage import Format, check_digests, digest, reading

MODEL_FORMAT = Format("nmt model", 1, "config.json")
WEIGHTS_FILE = "model.safetensors"
MODEL_FILES = (MODEL_FORMAT.header, WEIGHTS_FILE, VOCABULARY_FILE)


@dataclass(frozen=True)
class Model:
    """All that translation needs."""

    languages: Languages
    config: ModelConfig
    decode: DecodeConfig
    vocabulary: Vocabulary
    weights: dict[str, Tensor]

    @staticmethod
    def load(folder: Path) -> "Model":
        header = MODEL_FORMAT.read(folder)
        vocabulary = Vocabulary.load(folder)
        with reading(folder / MODEL_FORMAT.header, NmtError):
            languages = Languages(*header["languages"])
            config, decode = ModelConfig(**header["model"]), DecodeConfig(**header["decode"])
            expected_vocabulary, checksum = header["vocabulary_sha256"], header["weights_sha256"]
        if vocabulary.digest != expected_vocabulary:
            raise DamagedError(f"The vocabulary in {folder} is not the one its model learnt with.")
        check_digests(folder, {WEIGHTS_FILE: checksum})
        weights = read_tensors(folder / WEIGHTS_FILE)
        with torch.device("meta"):
            expected = Transformer(config, len(vocabulary)).state_dict()
        if _layout(weights) != _layout(expected):
            raise DamagedError(f"The weights in {folder} do not fit its {MODEL_FORMAT.header}.")
        return Model(languages, config, decode, vocabulary, weights)

    def save(self, folder: Path) -> None:
        write_tensors(folder / WEIGHTS_FILE, self.weights)
        header = {
            "languages": self.languages,
            "model": asdict(self.config),
            "decode": asdict(self.decode),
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
