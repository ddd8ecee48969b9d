"""Why torch cannot use a GPU that the machine has, and what to install so that it can."""

import ctypes
import re
import sys
import warnings

import torch

HOW_TO_INSTALL = "See 'Choosing a build of torch' in docs/gpus.md."
_LEAST_DRIVER = {12: 525, 13: 580}  # by the major version of CUDA
_OLDEST_FOR_CUDA_12 = (5, 0)  # Maxwell


def cuda_obstacle(index: int) -> str | None:
    """What keeps torch from computing on a GPU that it counts. It launches no kernel there."""
    # Torch warns of the same faults, at length and without saying what happens next.
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        # Counting GPUs asks only the driver, so it succeeds even where CUDA cannot start.
        if not torch.cuda.is_available():
            return _why_cuda_does_not_start([str(each.message) for each in complaints])
        if torch.version.cuda is None:  # ROCm names its architectures otherwise
            return None
        capability = torch.cuda.get_device_capability(index)
    architectures = torch.cuda.get_arch_list()
    if not architectures or any(_runs_on(each, capability) for each in architectures):
        return None
    major, minor = capability
    fault = (
        f"torch {torch.__version__} has no kernels for GPU {index}, "
        f"{torch.cuda.get_device_name(index)} (sm_{major}{minor})."
    )
    if capability < _OLDEST_FOR_CUDA_12:
        return f"{fault} No build of it has."
    is_too_old = capability < min(map(_capability_of, architectures))
    build = "CUDA 12.6" if is_too_old else "a later CUDA"
    return f"{fault}\nInstall torch's build for {build}. {HOW_TO_INSTALL}"


def _why_cuda_does_not_start(complaints: list[str]) -> str:
    offered = _driver_cuda_version()
    needed = int(torch.version.cuda.split(".")[0]) if torch.version.cuda else 0
    if offered is None or offered[0] >= needed:
        return " ".join(["torch cannot start CUDA. See whether nvidia-smi works.", *complaints])
    fault = (
        f"torch {torch.__version__} is built for CUDA {torch.version.cuda}, but the NVIDIA driver "
        f"goes only up to CUDA {offered[0]}.{offered[1]}."
    )
    driver = f"driver {_LEAST_DRIVER[needed]} or later" if needed in _LEAST_DRIVER else "a new one"
    if offered[0] < min(_LEAST_DRIVER):
        return f"{fault}\nInstall {driver}."
    return f"{fault}\nInstall {driver}, or torch's build for CUDA {offered[0]}. {HOW_TO_INSTALL}"


def _driver_cuda_version() -> tuple[int, int] | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    if driver.cuDriverGetVersion(ctypes.pointer(version)) != 0:
        return None
    return version.value // 1000, version.value % 1000 // 10  # 12040 is 12.4


def _runs_on(architecture: str, capability: tuple[int, int]) -> bool:
    """Machine code (sm_80) runs within its generation, and PTX (compute_80) on later ones too."""
    built_for = _capability_of(architecture)
    if architecture.startswith("sm_") and built_for[0] != capability[0]:
        return False
    return built_for <= capability


def _capability_of(architecture: str) -> tuple[int, int]:
    return divmod(int(re.sub(r"\D", "", architecture)), 10)
