from dataclasses import replace
from pathlib import Path

import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run, find_model
from tests.support import STORED, small_model


def test_averaging_takes_the_mean_of_the_last_by_step(nmt, unbroken):
    folders = [checkpoint.folder for checkpoint in Run(unbroken).checkpoints()]
    listed = nmt("average-checkpoints", unbroken, "--last", 3, "-o", "a").out
    assert [folder.name in listed for folder in folders] == [False, True, True, True]
    nmt("average-checkpoints", *folders[::-1], "--last", 3, "-o", "b")
    parts = [Model.load(folder).weights for folder in folders[1:]]
    mean = {name: torch.stack([part[name] for part in parts]).mean(0) for name in parts[0]}
    for output in "ab":
        torch.testing.assert_close(Model.load(Path(output)).weights, mean)


def test_a_checkpoint_named_twice_is_averaged_once(nmt, unbroken):
    first, second = (checkpoint.folder for checkpoint in Run(unbroken).checkpoints()[:2])
    Path("link").symlink_to(second)
    nmt("average-checkpoints", first, second, second, "link", "--last", 2, "-o", "out")
    one, other = Model.load(first).weights, Model.load(second).weights
    mean = {name: (one[name] + other[name]) / 2 for name in one}
    torch.testing.assert_close(Model.load(Path("out")).weights, mean)


def test_averaging_refuses_other_shapes_and_vocabularies(nmt, unbroken, trained):
    other = small_model(len(trained.vocabulary))
    Path("narrow").mkdir()
    replace(trained, weights=other.state_dict()).with_record(model=other.config).save(
        Path("narrow")
    )
    for second, message in (
        ("narrow", "model.d_model is 16, not"),
        (find_model(unbroken), "vocabularies differ"),
    ):
        assert (
            message
            in nmt("average-checkpoints", STORED / "model", second, "-o", "out", status=1).err
        )
    assert not Path("out").exists()
