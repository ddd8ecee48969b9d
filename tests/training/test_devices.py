"""What can be known about GPUs without one. scripts/gpu_check has what needs one."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nmt_cli.data.dataset import Dataset
from nmt_cli.decoding.backends.fixed_shapes import FixedShapeBackend
from nmt_cli.decoding.backends.plain import TorchBackend
from nmt_cli.training.distributed.ranks import Ranks
from tests.support import PAD, small_model
from tests.training.distributed.ranks import make_updater

META = torch.device("meta")


class OneDevice(TorchDispatchMode):
    """Rejects what CUDA rejects: an operator given tensors, other than scalars, on two devices."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        devices = {tensor.device for tensor in tensors if tensor.dim()}
        assert len(devices) <= 1, f"{operator} mixes devices"
        return operator(*args, **(kwargs or {}))


def test_the_mode_catches_a_tensor_left_on_the_cpu():
    with OneDevice(), pytest.raises(AssertionError, match="mixes devices"):
        torch.zeros(3, device=META)[torch.tensor([0, 1])]


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_training_step_stays_on_its_device(data, optimizer):
    dataset = Dataset(data)
    updater = make_updater(dataset, Ranks(META), optimizer=optimizer)
    with OneDevice():
        loss = updater._accumulate(dataset.train, [np.arange(4)], 1.0, overlap=True)
        updater.optimizer.step(0.1)
    assert loss.device == META


def test_a_decoding_step_stays_on_its_device_and_reads_nothing_back(no_gradients):
    model, sources = small_model().to(META), [[5, 6, 3], [7, 3]]
    with OneDevice():  # meta tensors have no values, so any read would fail
        growing = TorchBackend(model).start(sources, 4, 9, (PAD,))
        growing.advance(growing._for_all_rows(np.ones((2, 4))))
        growing.reorder(np.array([1]), np.zeros((1, 4), int))
        assert growing.advance(growing._for_all_rows(np.ones((1, 4)))).shape == (1, 4, 30)
        fixed = FixedShapeBackend(model).start(sources, 4, 9, (PAD,)).advance()
        assert [each.shape for each in fixed[:2]] == [(8, 4, 30), (8, 4, 5)]
