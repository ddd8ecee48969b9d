"""A published model's weights, read a little at a time, whatever their files and precision."""

import json
import pickle
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from nmt_cli.checkpoint.tensor_file import read_tensors
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.storage import reading
from nmt_cli.typed_json import from_json

SAFETENSORS_FILE = "model.safetensors"
_INDEX = ".index.json"  # which lists the shards of the file whose name it extends
# In order of preference.
WEIGHT_FILES = (
    SAFETENSORS_FILE,
    SAFETENSORS_FILE + _INDEX,
    "pytorch_model.bin",
    "pytorch_model.bin" + _INDEX,
)
_ROWS_AT_ONCE = 8192
_MOST_MAPPED_BYTES = 128 << 20


def weight_shards(path: Path) -> list[str]:
    """The names of the files that hold the weights. `path` is one of `WEIGHT_FILES`."""
    if not path.name.endswith(_INDEX):
        return [path.name]
    with reading(path):
        homes = from_json(dict[str, str], json.loads(path.read_bytes())["weight_map"], "weight_map")
        if any(Path(name).name != name for name in homes.values()):
            raise ValueError("it names a file in another folder")
    return sorted(set(homes.values()))


class PublishedTensors:
    """Gives copies in fp32, under Transformers' names."""

    def __init__(self, folder: Path, name: str) -> None:
        found = [folder / file for file in WEIGHT_FILES if (folder / file).exists()]
        if not found:
            raise NmtError(f"{name} has no weights: none of {', '.join(WEIGHT_FILES)}.")
        self.path = found[0]
        shards = [folder / file for file in weight_shards(self.path)]
        self._homes = {key: shard for shard in shards for key in _open(shard)}
        self._mapped: dict[str, Tensor] = {}
        self._bytes_read = 0

    def __contains__(self, name: str) -> bool:
        return name in self._homes

    def __getitem__(self, name: str) -> Tensor:
        return self._read(name, slice(None))

    def joined(self, names: Sequence[str]) -> Tensor:
        return torch.cat([self[name] for name in names])

    def row_count(self, name: str) -> int:
        return len(self._stored(name))

    def blocks(self, name: str) -> Iterator[Tensor]:
        """A few rows at a time: NLLB's embeddings alone take a gigabyte."""
        for start in range(0, self.row_count(name), _ROWS_AT_ONCE):
            yield self._read(name, slice(start, start + _ROWS_AT_ONCE))

    def are_equal(self, first: str, second: str) -> bool:
        if self.row_count(first) != self.row_count(second):
            return False
        return first == second or all(map(torch.equal, self.blocks(first), self.blocks(second)))

    def _read(self, name: str, rows: slice) -> Tensor:
        # The pages of a mapped file count as the program's memory until the file is closed.
        if self._bytes_read > _MOST_MAPPED_BYTES:
            self._mapped, self._bytes_read = {}, 0
        part = self._stored(name)[rows]
        self._bytes_read += part.nbytes
        if not part.is_floating_point():
            raise NmtError(f"{self.path} holds quantised weights. Import the original model.")
        return part.to(torch.float32, copy=True)

    def _stored(self, name: str) -> Tensor:
        if name not in self._homes:
            raise DamagedError(
                f"{self.path} lacks {name}, which its config.json calls for.", "Download it again."
            )
        if name not in self._mapped:
            self._mapped = _open(self._homes[name])
        return self._mapped[name]


def _open(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        return read_tensors(path)
    try:
        # Files from before torch 1.6 are no archives, and cannot be mapped.
        stored = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        return {name: value for name, value in dict(stored).items() if isinstance(value, Tensor)}
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        KeyError,
        ValueError,
        TypeError,
    ):
        raise DamagedError(
            f"{path} is missing or damaged, or holds more than weights, and was not run.",
            "Download it again; with git, fetch it through git lfs.",
        ) from None
