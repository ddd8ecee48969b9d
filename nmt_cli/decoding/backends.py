"""Which code runs the model on this machine."""

from collections.abc import Sequence
from typing import Protocol

import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.search import Stepper
from nmt_cli.decoding.torch_backend import TorchBackend
from nmt_cli.devices import DTYPES, fastest_float


class Backend(Protocol):
    slots_per_batch: int

    def start(self, sources: Sequence[Sequence[int]], beam_size: int, steps: int) -> Stepper:
        """Encodes a batch, whose sentences end in EOS, for at most `steps` steps."""


def choose_precision(device: torch.device, precision: str) -> str:
    if precision != "auto":
        return precision
    return fastest_float(device) if device.type == "cuda" else "fp32"


def make_backend(model: Model, device: torch.device, precision: str) -> Backend:
    transformer = model.transformer().to(device, DTYPES[choose_precision(device, precision)])
    return TorchBackend(transformer, model.vocabulary.banned)


def describe_default() -> str:
    return "fp32"
