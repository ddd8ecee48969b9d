import copy

import pytest
import torch
from torch.testing import assert_close

from nmt_cli.config import TrainConfig
from nmt_cli.training import optimizer as optimizer_module
from nmt_cli.training.optimizer import Optimizer
from nmt_cli.vocabulary.special import NEVER_WRITTEN
from tests.support import small_model


@pytest.mark.parametrize(("name", "tolerance"), [("adam", 1e-6), ("muon", 1e-3)])
def test_the_optimiser_equals_torchs(name, tolerance, monkeypatch):
    monkeypatch.setattr(optimizer_module, "_NEWTON_SCHULZ", [(3.4445, -4.775, 2.0315)] * 5)
    model = small_model()
    twin = copy.deepcopy(model)
    ours = Optimizer(model, TrainConfig(optimizer=name), "fp32")
    matrices = [
        p for key, p in twin.named_parameters() if name == "muon" and ".w_" in key and p.dim() == 2
    ]
    others = [p for p in twin.parameters() if all(p is not matrix for matrix in matrices)]
    theirs = [torch.optim.Adam(others, 0.01, (0.9, 0.98), 1e-9)]
    if matrices:
        theirs.append(
            torch.optim.Muon(matrices, 0.01, weight_decay=0, adjust_lr_fn="match_rms_adamw")
        )
    for _ in range(3):
        for first, second in zip(model.parameters(), twin.parameters(), strict=True):
            first.grad = torch.randn_like(first)
            second.grad = first.grad.clone()
        ours.step(0.01)
        for optimizer in theirs:
            optimizer.step()
    assert_close(model.state_dict(), twin.state_dict(), atol=tolerance, rtol=0)


@pytest.mark.parametrize("scale", [1e-6, 1])
def test_adafactor_equals_torchs_and_keeps_little_state(scale):
    model = small_model()
    twin, matrix = copy.deepcopy(model), model.embedding.weight
    optimizer = Optimizer(model, TrainConfig(optimizer="adafactor"), "fp32")
    theirs = torch.optim.Adafactor(twin.parameters(), 0.01, eps=(1e-15, 1e-3))
    for step in range(1, 4):
        for first, second in zip(model.parameters(), twin.parameters(), strict=True):
            first.grad = scale * step**2 * torch.randn_like(first)
            first.grad[0] = 0  # as for a piece that the batch lacks
            second.grad = first.grad.clone()
        optimizer.step(0.01)
        theirs.step()
    assert_close(model.state_dict(), twin.state_dict(), atol=1e-6, rtol=0)
    numbers = sum(each.numel() for name, each in optimizer.state.items() if "embedding" in name)
    assert numbers == sum(matrix.shape) + 1


def test_a_piece_that_is_out_of_the_softmax_does_not_enlarge_adafactors_steps():
    model = small_model(biases="all")
    optimizer = Optimizer(model, TrainConfig(optimizer="adafactor"), "fp32")
    bias = model.embedding.output_bias.detach().fill_(1)
    bias[0] = NEVER_WRITTEN
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimizer.step(0.01)
    assert bias[1].item() == pytest.approx(0.99, abs=1e-3)


@pytest.mark.parametrize("shape", [(32, 96), (96, 32)])
def test_muons_three_steps_even_out_the_singular_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    matrix = left * torch.logspace(0, -2, 32) @ right
    [found] = optimizer_module._orthogonalize(matrix[None], torch.float32)
    gains = left.T @ found @ right.T
    assert_close(gains, gains.diag().diag(), atol=1e-3, rtol=0)
    assert 0.25 < gains.diag().min() < gains.diag().max() < 2
