import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from nmt_cli.config import Recipe, TrainConfig
from nmt_cli.training import optimizer as optimizer_module
from nmt_cli.training.dropout import PooledDropout
from nmt_cli.training.optimizer import Optimizer
from nmt_cli.training.schedule import learning_rate
from tests.support import small_model


@pytest.mark.parametrize("step", [1, 100, 4000, 4001, 100_000])
def test_the_papers_learning_rate(step):
    expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
    assert learning_rate(Recipe(), step, 0) == pytest.approx(expected)


def test_the_linear_schedule_follows_the_clock():
    recipe = Recipe(train=TrainConfig(steps=0, minutes=10, schedule="linear", learning_rate=2))
    rates = [learning_rate(recipe, 7, seconds) for seconds in (30, 60, 180, 390, 600)]
    assert rates == pytest.approx([1, 2, 2, 1, 0])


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


@pytest.mark.parametrize("shape", [(32, 96), (96, 32)])
def test_muons_three_steps_even_out_the_singular_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    matrix = left * torch.logspace(0, -2, 32) @ right
    [found] = optimizer_module._orthogonalize(matrix[None], torch.float32)
    gains = left.T @ found @ right.T
    assert_close(gains, gains.diag().diag(), atol=1e-3, rtol=0)
    assert 0.25 < gains.diag().min() < gains.diag().max() < 2


def test_pooled_dropout_drops_its_share_with_a_new_mask_each_time():
    torch.manual_seed(0)
    dropout, x = PooledDropout(nn.Dropout(0.2)), torch.ones(300, 300)
    first, second = dropout(x), dropout(x)
    assert first.unique().tolist() == [0, 1.25]
    assert (first == 0).float().mean() == pytest.approx(0.2, abs=0.01)
    assert (first + second == 0).float().mean() == pytest.approx(0.04, abs=0.01)
    assert dropout.eval()(x) is x
