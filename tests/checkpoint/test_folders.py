import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run, find_model
from nmt_cli.checkpoint.state import Checkpoint, Validation
from nmt_cli.errors import NmtError
from tests.support import STORED, small_model


def cut_short(path):
    path.write_bytes(path.read_bytes()[:99])


def overwrite_the_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + bytes(40) + content[len(content) // 2 + 40 :])


def test_averaging_takes_the_mean_of_the_last_by_step(nmt, unbroken):
    folders = [checkpoint.folder for checkpoint in Run(unbroken).checkpoints()]
    listed = nmt("average-checkpoints", unbroken, "--last", 3, "-o", "a").out
    assert [folder.name in listed for folder in folders] == [False, True, True, True]
    nmt("average-checkpoints", *folders[::-1], "--last", 3, "-o", "b")
    parts = [Model.load(folder).weights for folder in folders[1:]]
    mean = {name: torch.stack([part[name] for part in parts]).mean(0) for name in parts[0]}
    for output in "ab":
        torch.testing.assert_close(Model.load(Path(output)).weights, mean)


def test_averaging_refuses_other_shapes_and_vocabularies(nmt, unbroken, trained):
    other = small_model(len(trained.vocabulary))
    Path("narrow").mkdir()
    replace(trained, config=other.config, weights=other.state_dict()).save(Path("narrow"))
    for second, message in (
        ("narrow", "model.d_model is 16, not"),
        (find_model(unbroken), "vocabularies differ"),
    ):
        assert (
            message
            in nmt("average-checkpoints", STORED / "model", second, "-o", "out", status=1).err
        )
    assert not Path("out").exists()


def test_pruning_keeps_the_best_and_what_averaging_needs(unbroken, tmp_path):
    template, run = Run(unbroken).checkpoints()[0], Run(tmp_path)
    model = Model.load(template.folder)
    for step, bleu in enumerate([1, 9, 2, 3, None, 3, 4, 4, 4, None, 5, 5, 5], start=1):
        validation = Validation(bleu, 1.0) if bleu else None
        Checkpoint.write(
            run.checkpoint_folder(step), model, {}, replace(template.state, step=step), validation
        )
        run.prune(average_last=6)
    assert [checkpoint.state.step for checkpoint in run.checkpoints()] == [2, 7, 8, 9, 11, 12, 13]
    assert run.best().state.step == 2


def test_an_output_file_cannot_replace_part_of_an_input_folder(nmt):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    for command in (
        "translate model -i source.en -o model/config.json",
        "batch-by-length data -o data/train.ids",
    ):
        assert "also the output" in nmt(*command.split(), status=1).err


def test_weights_that_are_not_finite_are_never_written(trained, tmp_path):
    weights = trained.weights | {"embedding.weight": trained.weights["embedding.weight"] / 0}
    with pytest.raises(NmtError, match="no longer finite"):
        replace(trained, weights=weights).save(tmp_path)
    assert not (tmp_path / "model.safetensors").exists()


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "sentencepiece.model"])
@pytest.mark.parametrize("damage", [Path.unlink, cut_short, overwrite_the_middle])
def test_a_damaged_model_is_one_clear_error(nmt, name, damage):
    shutil.copytree(STORED / "model", "model")
    damage(Path("model", name))
    assert nmt("info", "model", status=1).err.startswith("Error: ")


@pytest.mark.parametrize(
    "header",
    ["data/data.json", "model/config.json", "run/run.json", "run/checkpoints/*/training.json"],
)
def test_a_newer_format_gets_a_clear_message(nmt, header):
    shutil.copytree(STORED, "stored")
    [path] = Path("stored").glob(header)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert "Upgrade nmt" in nmt("info", Path("stored", header.split("/")[0]), status=1).err
