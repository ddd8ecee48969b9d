"""Files in the safetensors format, written and read without holding all of them in memory."""

import hashlib
import json
import mmap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import safetensors.torch
import torch
from torch import Tensor

from nmt_cli.errors import NmtError
from nmt_cli.storage import reading

# Tensors by name. A name that comes several times brings its tensor's next rows each time.
Blocks = Iterable[tuple[str, Tensor]]

_DTYPES = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "I8": torch.int8,
}
_LENGTH_BYTES = 8  # a file starts with the length of its header
_ALIGNMENT = 64
_NUMBERS_AT_ONCE, _BYTES_AT_ONCE = 1 << 22, 1 << 26


def read_tensors(path: Path) -> dict[str, Tensor]:
    with reading(path, safetensors.SafetensorError):
        return safetensors.torch.load_file(path)


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    write_blocks(path, tensors, tensors.items())


def write_blocks(path: Path, layout: Mapping[str, Tensor], blocks: Blocks) -> None:
    """Writes each block as it comes, which the safetensors library cannot do.

    Only the shapes and types of `layout` are used, so its tensors may be on the meta device.
    """
    try:
        with path.open("wb") as file:
            places = _write_header(file, layout)
            ends = {name: places[name] + tensor.nbytes for name, tensor in layout.items()}
            for name, block in blocks:
                file.seek(places[name])
                for part in block.detach().flatten().split(_NUMBERS_AT_ONCE):
                    places[name] += file.write(_finite_bytes(part.to("cpu", layout[name].dtype)))
            assert places == ends, "The blocks do not fill the layout."
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _write_header(file: BinaryIO, layout: Mapping[str, Tensor]) -> dict[str, int]:
    """Returns where in the file each tensor starts."""
    type_names = {dtype: name for name, dtype in _DTYPES.items()}
    entries, starts, end = {}, {}, 0
    # With the widest types first, every tensor is aligned although the format allows no gaps.
    for name, tensor in sorted(layout.items(), key=lambda item: -item[1].itemsize):
        starts[name], end = end, end + tensor.nbytes
        entries[name] = {
            "dtype": type_names[tensor.dtype],
            "shape": tensor.shape,
            "data_offsets": [starts[name], end],
        }
    header = json.dumps(entries).encode()
    header += b" " * (-(_LENGTH_BYTES + len(header)) % _ALIGNMENT)
    file.write(len(header).to_bytes(_LENGTH_BYTES, "little") + header)
    return {name: file.tell() + start for name, start in starts.items()}


def _finite_bytes(numbers: Tensor) -> memoryview:
    if not numbers.isfinite().all():
        raise NmtError(
            "The weights are no longer finite, so they were not saved.\n"
            "Run again with a lower train.learning_rate; earlier checkpoints are intact."
        )
    return numbers.contiguous().view(torch.uint8).numpy().data


class MappedTensors(Mapping[str, Tensor]):
    """A file's tensors, which take memory only while they are in use. Do not write to them.

    The checksum is tested when the first tensor is asked for. The file may be renamed or deleted
    at any time, because the mapping keeps it.
    """

    def __init__(self, path: Path, sha256: str | None) -> None:
        self._path, self._untested_sha256 = path, sha256
        # The library checks the header, but would keep its own mapping out of our reach.
        self.layout = {name: tensor.to("meta") for name, tensor in read_tensors(path).items()}
        with reading(path), path.open("rb") as file:
            self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
            entries = json.loads(file.read(length))
            self._starts = {
                name: file.tell() + entries[name]["data_offsets"][0] for name in self.layout
            }

    def __getitem__(self, name: str) -> Tensor:
        self.verify()
        like = self.layout[name]
        numbers = torch.frombuffer(
            self._mapping, dtype=like.dtype, count=like.numel(), offset=self._starts[name]
        )
        return numbers.view(like.shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self.layout)

    def __len__(self) -> int:
        return len(self.layout)

    def verify(self) -> None:
        expected = self._untested_sha256
        if expected is None:
            return
        found = hashlib.sha256()
        for start in range(0, len(self._mapping), _BYTES_AT_ONCE):
            found.update(memoryview(self._mapping)[start : start + _BYTES_AT_ONCE])
            self.release()
        with reading(self._path):
            if found.hexdigest() != expected:
                raise ValueError("it has changed since it was written")
        self._untested_sha256 = None

    def release(self) -> None:
        """Gives back the memory of what was read. The tensors stay valid, and are read again."""
        if hasattr(mmap, "MADV_DONTNEED"):  # Windows has no such call
            self._mapping.madvise(mmap.MADV_DONTNEED)
