"""Which code runs the model on this machine."""

from typing import Protocol

import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.backends.fixed_shapes import FixedShapeBackend
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.backends.plain import Banned, OpenStepper, Sources, TorchBackend
from nmt_cli.devices import DTYPES, choose_device, fastest_float
from nmt_cli.errors import NmtError
from nmt_cli.kernels import supported_instruction_sets, usable_kernels
from nmt_cli.reporter import Reporter
from nmt_cli.vocabulary.special import SpecialIds


class Backend(Protocol):
    special: SpecialIds
    slots_per_batch: int  # sentences × beam size × steps
    parallel_batches: int

    def share_threads(self, ways: int) -> None:
        """Gives the calling thread's batches this fraction of the CPU threads."""

    def start(self, sources: Sources, beam_size: int, steps: int, banned: Banned) -> OpenStepper:
        """Encodes a batch for at most `steps` steps, in which `banned` are never candidates."""


def make_backend(
    model: Model, device: torch.device, precision: str, cuda_graphs: bool, reporter: Reporter
) -> Backend:
    if cuda_graphs and device.type != "cuda":
        raise NmtError(f"--cuda-graphs needs a CUDA device, not {device}.")
    if precision in ("auto", "int8"):
        if not (obstacle := _obstacle_to_int8(device)):
            return Int8Backend(model.transformer(), usable_kernels()[0])
        if precision == "int8":
            reporter.warn(f"Translating in {best_float(device)}, not int8: {obstacle}.")
        precision = best_float(device)
    if device.index is not None and device.type == "cuda":
        torch.cuda.set_device(device)
    transformer = model.transformer().to(device, DTYPES[precision])
    return (FixedShapeBackend if cuda_graphs else TorchBackend)(transformer)


def describe_default() -> str:
    """The path that --device auto and --precision auto take here."""
    device = choose_device("auto")
    if obstacle := _obstacle_to_int8(device):
        return f"{best_float(device)} on {device} through torch ({obstacle})"
    return f"int8 on cpu through the {usable_kernels()[0].instruction_set} kernels"


def _obstacle_to_int8(device: torch.device) -> str | None:
    if device.type != "cpu" or not supported_instruction_sets():
        return "the int8 kernels are for x86 processors with AVX2"
    if not usable_kernels():
        return "the int8 kernels were not built; install g++, then install nmt again"
    return None


def best_float(device: torch.device) -> str:
    return fastest_float(device) if device.type == "cuda" else "fp32"
