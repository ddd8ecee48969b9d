"""A model's weights on disk: in fp32 and, for a large model, in int8 as well.

Checking and quantising gigabytes of fp32 at each load would take seconds. With the int8 copy,
translation on a CPU leaves the fp32 file unread.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from nmt_cli.checkpoint.record import MODEL_FORMAT, Digests
from nmt_cli.checkpoint.tensor_file import Blocks, MappedTensors, read_tensors, write_blocks
from nmt_cli.errors import DamagedError
from nmt_cli.storage import check_digests, digest

WEIGHTS_FILE, INT8_FILE = "model.safetensors", "int8.safetensors"
LARGE = 1 << 28  # parameters, which take 1 GiB in fp32; the paper's big has fewer

_SCALES = ".scales"  # after the name of an int8 matrix, for the factor of each of its rows
_ROWS_AT_ONCE = 4096


class LargeWeights(MappedTensors):
    """The fp32 weights of a model that has an int8 copy."""

    def __init__(self, folder: Path, digests: Digests) -> None:
        super().__init__(folder / WEIGHTS_FILE, digests.weights_sha256)
        self.int8 = MappedTensors(folder / INT8_FILE, digests.int8_sha256)
        self.int8.verify()

    def in_int8(self) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Returns the weights with their matrices in int8, and those matrices' scales."""
        weights = {name: self.int8[name] for name in self}
        matrices = [name for name, tensor in weights.items() if tensor.dtype == torch.int8]
        return weights, {name: self.int8[name + _SCALES] for name in matrices}


def read_weights(
    folder: Path, layout: Mapping[str, Tensor], digests: Digests
) -> Mapping[str, Tensor]:
    """Opens the weights, and checks that they have the shapes and types of `layout`."""
    if digests.int8_sha256 is None:
        check_digests(folder, {WEIGHTS_FILE: digests.weights_sha256})
        weights = read_tensors(folder / WEIGHTS_FILE)
        _check_layout(folder, weights, layout)
        return weights
    large = LargeWeights(folder, digests)
    _check_layout(folder, large.layout, layout)
    _check_layout(folder, large.int8.layout, _int8_layout(layout))
    return large


def write_weights(
    folder: Path, layout: Mapping[str, Tensor], blocks: Blocks
) -> tuple[str, str | None]:
    """Returns the checksums of the fp32 file and, if there is one, of the int8 copy."""
    write_blocks(folder / WEIGHTS_FILE, layout, blocks)
    if sum(tensor.numel() for tensor in layout.values()) < LARGE:
        return digest(folder / WEIGHTS_FILE), None
    written = MappedTensors(folder / WEIGHTS_FILE, sha256=None)
    write_blocks(folder / INT8_FILE, _int8_layout(layout), _int8_blocks(written))
    return digest(folder / WEIGHTS_FILE), digest(folder / INT8_FILE)


def _is_quantized(name: str, tensor: Tensor) -> bool:
    """Vectors and tables of positions are small, and stay in fp32."""
    is_table_of_pieces = name in ("embedding.weight", "embedding.output_weight")
    return is_table_of_pieces or (".sublayer." in name and tensor.dim() == 2)


def _int8_layout(layout: Mapping[str, Tensor]) -> dict[str, Tensor]:
    int8_layout = dict(layout)
    for name, tensor in layout.items():
        if _is_quantized(name, tensor):
            int8_layout[name] = torch.empty(tensor.shape, dtype=torch.int8, device="meta")
            int8_layout[name + _SCALES] = torch.empty(len(tensor), device="meta")
    return int8_layout


def _int8_blocks(weights: MappedTensors) -> Blocks:
    limit = torch.iinfo(torch.int8).max
    for name, tensor in weights.items():
        if not _is_quantized(name, tensor):
            yield name, tensor
            continue
        for rows in tensor.split(_ROWS_AT_ONCE):
            scales = rows.abs().amax(1).clamp(min=1e-30) / limit  # a row may be all zeros
            yield name, (rows / scales[:, None]).round_().to(torch.int8)
            yield name + _SCALES, scales
            weights.release()


def _check_layout(folder: Path, found: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> None:
    def described(tensors: Mapping[str, Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
        return {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}

    if described(found) != described(wanted):
        raise DamagedError(f"The weights in {folder} do not fit its {MODEL_FORMAT.header}.")
