"""Optional compiled CPU kernels: finding the build that this processor can run."""

import ctypes
import warnings
from functools import cache
from pathlib import Path

import torch

_AVX2 = ("avx2", "fma3", "f16c")
_AVX512 = ("avx512_f", "avx512_bw", "avx512_dq", "avx512_vl")
# The fastest first; setup.py has the matching compiler flags.
_NEEDS = {
    "avx512_vnni": (*_AVX512, "avx512_vnni"),
    "avx512": _AVX512,
    "avx_vnni": (*_AVX2, "avx_vnni"),
    "avx2": _AVX2,
    "neon": ("neon", "dot"),
}


class Kernels(ctypes.CDLL):
    """One build of the kernels. It describes its own functions, which `kernels.h` lists."""

    def __init__(self, path: Path, instruction_set: str) -> None:
        super().__init__(str(path))
        self.instruction_set = instruction_set
        has_bf16 = torch.cpu.get_capabilities().get("avx512_bf16")
        self.has_bf16 = instruction_set == "avx512_vnni" and bool(has_bf16)
        self.describe_kernels.restype = ctypes.c_char_p
        self.callers: dict[str, int] = {}  # the address of the code that replays each function
        for line in self.describe_kernels().decode().splitlines():
            name, caller, result, *arguments = line.split()
            self.callers[name] = int(caller)
            function = getattr(self, name)
            function.restype = None if result == "None" else getattr(ctypes, result)
            function.argtypes = [getattr(ctypes, argument) for argument in arguments]
        self.can_train = "product" in self.callers


def supported_instruction_sets() -> list[str]:
    has = torch.cpu.get_capabilities()
    return [name for name, needs in _NEEDS.items() if all(map(has.get, needs))]


@cache
def usable_kernels() -> tuple[Kernels, ...]:
    """Lists the builds, the fastest first. One that the processor cannot run is never opened."""
    paths = {name: Path(__file__).with_name(f"_{name}.so") for name in supported_instruction_sets()}
    try:
        return tuple(Kernels(path, name) for name, path in paths.items() if path.exists())
    except OSError as error:  # Conda's C++ library, for one, may be older than the compiler's.
        warnings.warn(f"The kernels cannot be opened, so nmt is slower: {error}", stacklevel=1)
        return ()


def training_kernels() -> list[Kernels]:
    return [kernels for kernels in usable_kernels() if kernels.can_train]


def address(tensor: torch.Tensor | None) -> int | None:
    """A kernel sees an absent tensor as a null pointer."""
    return None if tensor is None else tensor.data_ptr()
