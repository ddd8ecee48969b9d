"""What can be known about GPUs without one, and what needs one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.backends.fixed_shapes import FixedShapeBackend
from nmt_cli.decoding.backends.plain import TorchBackend
from nmt_cli.devices import Hardware
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.processes import train
from nmt_cli.translation.translator import Translator
from tests.support import PAD, quick_request, small_model
from tests.training.distributed.ranks import make_updater

META, CUDA = torch.device("meta"), torch.device("cuda")


def needs_gpus(count):
    return pytest.mark.skipif(torch.cuda.device_count() < count, reason=f"needs {count} GPUs")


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


@pytest.mark.parametrize("processes", [pytest.param(n, marks=needs_gpus(n)) for n in (1, 2, 8)])
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_cuda_trains_and_resumes_as_the_cpu_does(data, tmp_path, processes, precision):
    settings = {"model.dropout": 0, "train.word_dropout": 0}
    train(quick_request(data, tmp_path / "cpu", settings))
    for steps in (7, 20):
        request = quick_request(
            data, tmp_path / "cuda", settings | {"train.steps": steps}, processes=processes
        )
        train(replace(request, hardware=Hardware("cuda", precision)))
    on_cpu, on_cuda = (Run(tmp_path / name).checkpoints()[-1] for name in ("cpu", "cuda"))
    assert on_cuda.validation.loss == pytest.approx(on_cpu.validation.loss, abs=0.1)
    assert Model.load(on_cuda.folder).weights["embedding.weight"].dtype == torch.float32


@needs_gpus(1)
@pytest.mark.parametrize("cuda_graphs", [False, True])
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_cuda_translates_as_the_cpu_does(trained, precision, cuda_graphs):
    lines = [english for english, _ in generate_pairs(100)]
    expected = Translator([trained], torch.device("cpu"), "fp32").translate(lines)
    found = Translator([trained], CUDA, precision, cuda_graphs).translate(lines, batch_size=16)
    same = sum(a == b for a, b in zip(found, expected, strict=True))
    assert same >= (99 if precision == "fp32" else 75)
