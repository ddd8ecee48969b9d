"""Which pass trains a model on this machine."""

from torch import nn

from nmt_cli.kernels import training_kernels
from nmt_cli.model import Transformer
from nmt_cli.training.compiled import CompiledPass, check_compilable
from nmt_cli.training.dropout import PooledDropout
from nmt_cli.training.flash import unmet_need
from nmt_cli.training.graphs import GraphPass
from nmt_cli.training.passes import KernelPass, TorchPass


def fastest_pass(model: Transformer, precision: str, compiled: bool = False) -> TorchPass:
    """Takes `model` over: its leaves may be exchanged."""
    config, device = model.config, model.embedding.weight.device
    if compiled:
        check_compilable(config, device, precision)
        return CompiledPass(model, precision)
    if not unmet_need(config, device, precision):
        return GraphPass(model, precision)
    if device.type == "cpu":
        model.swap(nn.Dropout, PooledDropout)
        # The kernels multiply bf16 numbers in pairs.
        widths = config.d_model, config.d_ff, config.heads * config.d_k, config.heads * config.d_v
        for kernels in training_kernels():
            pairs_up = kernels.has_bf16 and not any(width % 2 for width in widths)
            if precision in ("fp32", "int16") or (precision == "bf16" and pairs_up):
                return KernelPass(model, precision, kernels)
    return TorchPass(model, precision)
