import pytest
import torch
from torch import nn

from nmt_cli.training.dropout import PooledDropout


def test_pooled_dropout_drops_its_share_with_a_new_mask_each_time():
    torch.manual_seed(0)
    dropout, x = PooledDropout(nn.Dropout(0.2)), torch.ones(300, 300)
    first, second = dropout(x), dropout(x)
    assert first.unique().tolist() == [0, 1.25]
    assert (first == 0).float().mean() == pytest.approx(0.2, abs=0.01)
    assert (first + second == 0).float().mean() == pytest.approx(0.04, abs=0.01)
    assert dropout.eval()(x) is x
