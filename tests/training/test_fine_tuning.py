import pytest
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError
from nmt_cli.training.processes import train
from nmt_cli.training.start import TrainRequest
from tests.support import (
    STORED,
    Notes,
)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def test_fine_tuning_starts_from_the_model_and_checks_its_vocabulary_by_content(
    make_data, trained, run
):
    lookalike = make_data(5, vocab_size=len(trained.vocabulary))
    assert len(Dataset(lookalike).vocabulary) == len(trained.vocabulary)
    with pytest.raises(NmtError, match="--vocab-from"):
        train(TrainRequest(lookalike, run, parent=STORED / "model"))
    data, notes = make_data(5, vocabulary=trained.vocabulary), Notes()
    for steps in (1, 2):
        train(
            TrainRequest(
                data, run, overrides={"train.steps": steps}, parent=STORED / "model", processes=1
            ),
            notes,
        )
    assert "'fine-tune'" in notes.text
    tuned = Model.load(Run(run).checkpoints()[-1].folder)
    assert tuned.config == trained.config
    torch.testing.assert_close(tuned.weights, trained.weights, atol=0.02, rtol=0)
