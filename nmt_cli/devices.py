"""Where to compute, and in which precision."""

import ctypes
import platform
import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.errors import NmtError
from nmt_cli.gpus import HOW_TO_INSTALL, cuda_obstacle

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
AMPERE = (8, 0)  # the first compute capability with bf16 and flash attention
_FIRST_TORCH_FOR_MPS = "2.13"


@dataclass(frozen=True)
class Hardware:
    """What the user asked for; "auto" and None leave the choice to us."""

    device: str = "auto"
    precision: str = "auto"
    threads: int | None = None
    compiled: bool = False  # training through torch.compile


def choose_device(name: str, reporter: Reporter = SILENT) -> torch.device:
    """`auto` takes the CPU, with a warning, where there is a GPU that torch cannot use."""
    if name == "auto":
        if not torch.cuda.device_count():
            return torch.device("cpu")
        if obstacle := cuda_obstacle(0):
            reporter.warn(f"Using the CPU, not the GPU: {obstacle}")
            return torch.device("cpu")
        return torch.device("cuda")
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9]\d?))?", name):
        raise NmtError(f"There is no device '{name}'. Choose auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    check_usable(device)
    return device


def check_usable(device: torch.device) -> None:
    if obstacle := _obstacle(device):
        raise NmtError(f"Cannot use {device}: {obstacle}\nTo do without it, give --device cpu.")


def _obstacle(device: torch.device) -> str | None:
    if device.type == "cuda":
        index, count = device.index or 0, torch.cuda.device_count()
        if index < count:
            return cuda_obstacle(index)
        if not torch.backends.cuda.is_built():
            return f"torch {torch.__version__} is built without CUDA. {HOW_TO_INSTALL}"
        return f"torch sees {count} CUDA devices."
    if device.type == "mps":
        if not torch.backends.mps.is_available():
            return "torch sees no Apple GPU."
        if torch.__version__ < _FIRST_TORCH_FOR_MPS:
            return (
                f"torch {torch.__version__} computes attention wrongly there. "
                f"Upgrade it: pip install 'torch>={_FIRST_TORCH_FOR_MPS}'"
            )
    return None


def check_precision(name: str, *more: str) -> None:
    if name not in (known := ("auto", *DTYPES, *more)):
        raise NmtError(f"There is no precision '{name}' here. Choose {', '.join(known)}.")


def fastest_float(device: torch.device) -> str:
    """The narrowest floating-point type that `device` multiplies in hardware."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device) >= AMPERE else "fp16"
    instructions = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return "bf16" if instructions.get("avx512_bf16") or instructions.get("amx_bf16") else "fp32"


def suitable_attention(device: torch.device, training: bool) -> AbstractContextManager:
    """Keeps torch from the attention kernels that are slow on short sentences of many lengths."""
    if device.type == "cuda":  # all but cuDNN's, which plans anew for each shape
        return sdpa_kernel(
            [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
        )
    return sdpa_kernel(SDPBackend.MATH) if training else nullcontext()


def keep_freed_memory() -> None:
    """Stops glibc from handing each large tensor back to the system, to be faulted in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # mallopt's names for them
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception of its own; the CPU's allocator and MPS raise RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        phrase in str(error) for phrase in ("can't allocate memory", "out of memory", "bad_alloc")
    )
