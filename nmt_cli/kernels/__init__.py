"""Optional compiled CPU kernels: finding the build that this processor can run."""

import ctypes
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import torch

_AVX512 = ("avx512_f", "avx512_bw", "avx512_dq", "avx512_vl")
# The fastest first; setup.py has the matching compiler flags.
_NEEDS = {
    "avx512_vnni": (*_AVX512, "avx512_vnni"),
    "avx512": _AVX512,
    "avx2": ("avx2", "fma3", "f16c"),
}
_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int, "l": ctypes.c_int64, "f": ctypes.c_float}
_SIGNATURES = {  # arguments, and the result after ">"
    "set_threads": "i>",
    # translation
    "add_norm": "ppppfiipp>",
    "attend": "plppipiiip>",
    "candidates": "piipipiipp>",
    "fill_slots": "ppliiip>",
    "linear": "ppiipifp>",
    "pack": "ppiipp>",
    "packed_bytes": "ii>l",
    "quantized_row_bytes": "i>i",
    # training
    "add_dropped": "ipplfip>",
    "add_weight_gradient": "iplipiipp>",
    "attention_backward": "ippppp>",
    "attention_forward": "ipp>",
    "drop": "iplfip>",
    "logits_to_gradients": "ipliiipfffp>",
    "norm_backward": "ipppfpiippp>",
    "norm_forward": "ipppfiip>",
    "pack_panels": "ipiiip>",
    "panels_bytes": "iii>l",
    "product": "ipliipipfpp>",
}


class Kernels(ctypes.CDLL):
    def __init__(self, path: Path, instruction_set: str) -> None:
        super().__init__(str(path))
        self.instruction_set = instruction_set
        has_bf16 = torch.cpu.get_capabilities().get("avx512_bf16")
        self.has_bf16 = instruction_set == "avx512_vnni" and bool(has_bf16)
        for name, signature in _SIGNATURES.items():
            arguments, result = signature.split(">")
            getattr(self, name).argtypes = [_TYPES[letter] for letter in arguments]
            getattr(self, name).restype = _TYPES.get(result)


def supported_instruction_sets() -> list[str]:
    has = torch.cpu.get_capabilities()
    return [name for name, needs in _NEEDS.items() if all(map(has.get, needs))]


@cache
def usable_kernels() -> tuple[Kernels, ...]:
    """The fastest first. There are none on Arm, or if the install found no compiler."""
    paths = {
        name: Path(__file__).with_name(f"_{name}{EXTENSION_SUFFIXES[0]}")
        for name in supported_instruction_sets()
    }
    return tuple(Kernels(path, name) for name, path in paths.items() if path.exists())


def address(tensor: torch.Tensor | None) -> int | None:
    return None if tensor is None else tensor.data_ptr()
