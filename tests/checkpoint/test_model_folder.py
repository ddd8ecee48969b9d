import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from nmt_cli.errors import NmtError
from tests.support import STORED


def cut_short(path):
    path.write_bytes(path.read_bytes()[:99])


def overwrite_the_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + bytes(40) + content[len(content) // 2 + 40 :])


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
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 3}))
    assert "Upgrade nmt" in nmt("info", Path("stored", header.split("/")[0]), status=1).err
