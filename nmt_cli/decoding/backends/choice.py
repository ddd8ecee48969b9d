"""Which code runs the model on this machine."""

import sys
from dataclasses import replace

import torch

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.weights import LargeWeights
from nmt_cli.config import ModelConfig
from nmt_cli.decoding.backends.fixed_shapes import FixedShapeBackend
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.backends.plain import TorchBackend
from nmt_cli.decoding.backends.protocol import Backend
from nmt_cli.devices import DTYPES, choose_device, fastest_float
from nmt_cli.errors import NmtError
from nmt_cli.kernels import supported_instruction_sets, usable_kernels


def make_backend(
    model: Model, device: torch.device, precision: str, cuda_graphs: bool, reporter: Reporter
) -> Backend:
    if cuda_graphs and device.type != "cuda":
        raise NmtError(f"--cuda-graphs needs a CUDA device, not {device}.")
    if precision in ("auto", "int8"):
        if not (obstacle := _obstacle_to_int8(device)):
            return int8_backend(model)
        asked, precision = precision, best_float(device, model.config)
        if asked == "int8":
            reporter.warn(f"Translating in {precision}, not int8: {obstacle}.")
    if device.index is not None and device.type == "cuda":
        torch.cuda.set_device(device)
    transformer = model.transformer().to(device, DTYPES[precision])
    return (FixedShapeBackend if cuda_graphs else TorchBackend)(transformer)


def int8_backend(model: Model) -> Int8Backend:
    kernels = usable_kernels()[0]
    if isinstance(model.weights, LargeWeights):
        weights, scales = model.weights.in_int8()
        transformer = replace(model, weights=weights).transformer()
        backend = Int8Backend(transformer, kernels, scales, model.weights.int8.release)
    else:
        backend = Int8Backend(model.transformer(), kernels)
    if stored := model.screen:
        prompts = [model.towards(languages).direction.prompt for languages in stored.directions]
        backend.use_screen(stored.screen, prompts)
        stored.file.release()
    return backend


def describe_default() -> str:
    """Names the path that --device auto and --precision auto take here."""
    device = choose_device("auto")
    if obstacle := _obstacle_to_int8(device):
        return f"{best_float(device)} on {device} through torch ({obstacle})"
    return f"int8 on cpu through the {usable_kernels()[0].instruction_set} kernels"


def _obstacle_to_int8(device: torch.device) -> str | None:
    if device.type != "cpu" or not supported_instruction_sets():
        return "the int8 kernels are for x86 processors with AVX2, and Arm ones with dot products"
    if sys.platform not in ("linux", "darwin"):
        return "the int8 kernels are for Linux and macOS"
    if not usable_kernels():
        remedy = "run xcode-select --install" if sys.platform == "darwin" else "install g++"
        return f"the int8 kernels were not built; {remedy}, then install nmt again"
    return None


def best_float(device: torch.device, config: ModelConfig | None = None) -> str:
    """Chooses the floating-point type to translate in, where the user has not."""
    if device.type != "cuda":
        return "fp32"
    fastest = fastest_float(device)
    if fastest == "fp16" and config is not None and config.outgrows_fp16:
        return "fp32"
    return fastest
