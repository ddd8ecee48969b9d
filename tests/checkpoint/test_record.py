import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.record import InputLimits, read_record
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import DamagedError
from nmt_cli.vocabulary.interface import VocabularyRecord
from nmt_cli.vocabulary.special import SpecialIds
from tests.support import ROOT, STORED

JOINT = VocabularyRecord("joint", SpecialIds(pad=0, unknown=1, start=2, end=3))


def changed(folder, path, value):
    """Sets the value at a dotted path of config.json."""
    header = place = json.loads((folder / "config.json").read_text())
    *outer, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in outer:
        place = place[key]
    place[last] = value
    (folder / "config.json").write_text(json.dumps(header))
    return folder


def paths_in(value, prefix=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{prefix}{key}"
            yield from paths_in(item, f"{prefix}{key}.")


def test_version_1_is_migrated_and_saved_as_version_2(trained, tmp_path):
    record, _ = read_record(STORED / "model")
    assert record.vocabulary == Dataset(STORED / "data").vocabulary.record == JOINT
    assert record.limits == InputLimits(longest_source=53, copies_placeholders=True)
    assert list(record.directions) == [("en", "de")]
    trained.save(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["version"] == 2
    assert read_record(tmp_path)[0] == record


def test_a_stray_file_does_not_change_the_kind_of_vocabulary(trained, data, tmp_path):
    trained.save(tmp_path)
    copy = shutil.copytree(data, tmp_path / "data")
    for folder in (tmp_path, copy):
        (folder / "source.spm").write_bytes(b"")
    assert Model.load(tmp_path).vocabulary.record == Dataset(copy).vocabulary.record == JOINT


def test_the_record_is_read_without_torch():
    program = (
        "import pathlib, sys; from nmt_cli.checkpoint.record import read_record; "
        "read_record(pathlib.Path(sys.argv[1])); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, STORED / "model"], cwd=ROOT, check=True)


@pytest.mark.parametrize("version", [1, 2])
def test_a_wrong_type_anywhere_is_blamed_on_the_file(trained, tmp_path, version):
    if version == 1:
        shutil.copytree(STORED / "model", tmp_path, dirs_exist_ok=True)
    else:
        trained.save(tmp_path)
    original = (tmp_path / "config.json").read_text()
    for path in paths_in(json.loads(original)):
        for wrong in ([[0.5]], {"a": [0.5]}):
            (tmp_path / "config.json").write_text(original)
            with pytest.raises(DamagedError, match=r"config\.json"):
                read_record(changed(tmp_path, path, wrong))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("model.heads", "2", 'model.heads must be a whole number, not "2"'),
        ("limits.copies_placeholders", "no", "must be true or false"),
        ("vocabulary.kind", "words", "one of joint, marian, published"),
        ("vocabulary.special.end", 10**6, "outside the vocabulary"),
        ("vocabulary.special.pad", 3, "padding piece must differ"),
        ("directions.groups", [], "at least one direction"),
        ("directions.default", ["en", "fr"], "does not translate en-fr"),
        ("directions.groups.0.targets.de.forced", ["<2de>"], "lacks the piece <2de>"),
    ],
)
def test_the_error_names_the_value(nmt, trained, path, value, message):
    trained.save(Path())
    error = nmt("info", changed(Path(), path, value), status=1).err
    assert "config.json is damaged" in error
    assert message in error


def test_the_special_ids_are_the_record_s(trained, tmp_path):
    special = replace(JOINT.special, start=1, unknown=2)
    trained.with_record(vocabulary=replace(JOINT, special=special)).save(tmp_path)
    assert Model.load(tmp_path).transformer().special == special
