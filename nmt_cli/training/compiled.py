"""The pass behind --compile, in which torch.compile fuses the kernels of each layer."""

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import ModelConfig
from nmt_cli.errors import NmtError
from nmt_cli.model import Transformer
from nmt_cli.training.dropout import NO_WORD_DROPOUT, WordDropout
from nmt_cli.training.flash import unmet_need
from nmt_cli.training.graphs import GraphPass
from nmt_cli.training.loss import Objective, OutputLayer


class CompiledPass(GraphPass):
    def __init__(self, model: Transformer, precision: str) -> None:
        super().__init__(model, precision)
        for layer in [*model.encoder, *model.decoder]:
            layer.compile(dynamic=True)
        self.differentiate = torch.compile(OutputLayer.differentiate, dynamic=True)

    def __call__(
        self,
        source: np.ndarray,
        target: np.ndarray,
        objective: Objective,
        word_dropout: WordDropout = NO_WORD_DROPOUT,
    ) -> Tensor:
        from torch.fx.experimental import _config

        # Validation is too short to repay its compiling.
        stance = torch.compiler.set_stance("default" if self.model.training else "force_eager")
        # Torch would take sizes that happen to be equal in the first batch to be equal for good,
        # and compile anew at the second. They are equal in `try_largest_batch`.
        with stance, _config.patch(use_duck_shape=False):  # type: ignore[attr-defined]
            return super().__call__(source, target, objective, word_dropout)

    def output_layer(self) -> OutputLayer:
        layer = super().output_layer()
        layer.differentiate = self.differentiate  # type: ignore[method-assign]
        return layer


def check_compilable(config: ModelConfig, device: torch.device, precision: str) -> None:
    """Refuses what flash attention would refuse, but before the minutes that compiling takes."""
    if need := unmet_need(config, device, precision):
        raise NmtError(f"--compile needs {need}. Leave it out.")
