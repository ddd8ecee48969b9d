"""Six updates on however many ranks, with a fault on the last. A program for test_ranks.py."""

import sys
from pathlib import Path

import numpy as np
import torch

from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import Recipe, TrainConfig
from nmt_cli.data.batching import UpdateShape
from nmt_cli.data.dataset import Dataset
from nmt_cli.training.distributed import gradients
from nmt_cli.training.distributed.ranks import Ranks, join_ranks
from nmt_cli.training.updater import Updater
from tests.support import small_model

# Batches that two ranks cannot share evenly, and an update that leaves one rank with nothing.
UPDATES = [[5, 3, 7], [1], [4, 9], [6, 1, 2, 3, 5], [8, 8], [3, 4]]
OUT_OF_MEMORY, NOT_FINITE = 2, 4  # the updates with a fault


def make_updater(dataset, ranks, precision="fp32", **settings):
    model = small_model(len(dataset.vocabulary), dropout=0.0)
    # A large epsilon keeps Adam from hiding a wrong scale, or magnifying rounding.
    recipe = Recipe(model.config, TrainConfig(epsilon=0.1, **settings))
    return Updater(model, TrainingState(recipe, "", "", UpdateShape(1, 500)), precision, ranks)


def batches_of(step):
    return np.split(np.arange(sum(UPDATES[step])) + 9 * step, np.cumsum(UPDATES[step])[:-1])


def train_with_faults(dataset, ranks):
    updater, failed = make_updater(dataset, ranks), []

    def fault(gradient):  # in the middle of the backward pass, when some buckets have left
        if updater.state.step == OUT_OF_MEMORY and not failed:
            failed.append(True)
            raise torch.OutOfMemoryError
        return gradient * torch.nan if updater.state.step == NOT_FINITE else gradient

    if ranks.rank == ranks.size - 1:
        layer = updater.model.encoder[1].feed_forward.sublayer
        layer.register_forward_hook(lambda _, __, output: output.register_hook(fault) and None)
    outcomes = [
        updater.update(dataset.train, batches_of(step), 0.1) for step in range(len(UPDATES))
    ]
    return {"weights": updater.model.state_dict(), "losses": [outcome.loss for outcome in outcomes]}


if __name__ == "__main__":
    data, folder, rank, size = Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:])
    torch.set_num_threads(1)
    gradients._BUCKET_SIZE = 1000
    device = torch.device("cpu")
    ranks = (
        join_ranks(device, rank, size, (folder / "store").as_uri()) if size > 1 else Ranks(device)
    )
    torch.save(train_with_faults(Dataset(data), ranks), folder / f"{rank}.pt")
    ranks.wait_for_all()
