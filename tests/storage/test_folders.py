import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.errors import NmtError
from nmt_cli.storage import Format, check_replaceable, new_folder, remove_folder, remove_leftovers
from nmt_cli.storage.ownership import own_paths
from nmt_cli.text.lines import write_lines
from tests.support import STORED, quick_command

MODEL, PIPELINE = Format("nmt model", 1, "config.json"), Format("nmt pipeline", 1, "pipeline.json")
USERS_NAMES = ["notes", ".lock", ".lock.x", ".partial.x", ".removed.x", "deep/er/config.json"]


@pytest.fixture(autouse=True)
def no_flushing(monkeypatch):
    """Only a power cut needs it, and it is slow."""
    monkeypatch.setattr(os, "fsync", lambda _: None)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def plant(folder):
    """Puts a user's files into the folder and all its inner ones, and returns them."""
    before = contents(folder)
    for inner in [folder, *filter(Path.is_dir, folder.rglob("*"))]:
        for name in USERS_NAMES:
            write_lines(inner / name, ["mine"])
    return {name: data for name, data in contents(folder).items() if name not in before}


def write_model(folder, **files):
    with new_folder(folder, replace=True) as draft:
        MODEL.write(draft, {})
        for name, text in files.items():
            (draft / name).write_text(text)


def write_pipeline(folder, **files):
    check_replaceable(folder, force=True)
    with new_folder(folder, replace=True) as draft:
        PIPELINE.write(draft, {})
        write_model(draft / "model", **files)


@pytest.mark.parametrize("force", [[], ["--force"]])
@pytest.mark.parametrize(
    "command",
    [
        ["preprocess", "-l", "en-de", "--train", STORED / "data/valid"],
        ["run", "-l", "en-de", "--train", STORED / "data/valid"],
        ["train", STORED / "data"],
        ["average-checkpoints", STORED / "run"],
        ["import", "some-folder"],
        ["export", STORED / "model", "--to", "transformers"],
    ],
    ids=lambda command: command[0],
)
def test_a_folder_that_is_not_ours_is_refused_and_left_as_it_is(nmt, command, force):
    write_lines(Path("home/config.json"), ['{"model_type": "marian"}'])
    plant(Path("home"))
    before = contents("home")
    message = nmt(*command, "-o", "home", *force, status=1).err
    assert "nmt did not make it" in message
    assert "--force" not in message
    assert contents("home") == before


@pytest.mark.parametrize("kind", ["data", "model", "run", "run/checkpoints/step-0001200"])
def test_of_a_first_release_folder_force_deletes_all_of_ours_and_nothing_else(tmp_path, kind):
    folder = Path(shutil.copytree(STORED / kind, tmp_path / "out"))
    theirs = plant(folder)
    folder.chmod(0o700)
    check_replaceable(folder, force=True)
    write_model(folder, weights="new")
    after = contents(folder)
    assert after.keys() - theirs.keys() == {"config.json", "weights"}
    assert theirs.items() <= after.items()
    assert folder.stat().st_mode & 0o777 == 0o700


def test_the_header_tells_our_files_whatever_their_names(tmp_path):
    write_model(tmp_path / "out", unheard_of="old")
    write_lines(tmp_path / "out/vocab.json", ["mine"])
    write_model(tmp_path / "out", another="new")
    assert contents(tmp_path / "out").keys() == {"config.json", "another", "vocab.json"}


def test_a_header_cannot_name_files_outside_its_folder(tmp_path):
    write_lines(tmp_path / "outside", ["mine"])
    (tmp_path / "out").mkdir()
    MODEL.write(tmp_path / "out", {"own_files": ["../outside", str(tmp_path / "outside"), ".."]})
    write_model(tmp_path / "out")
    assert (tmp_path / "outside").exists()


def test_a_header_that_is_cut_short_still_marks_its_folder(tmp_path):
    folder = Path(shutil.copytree(STORED / "data", tmp_path / "data"))
    os.truncate(folder / "data.json", 60)
    write_model(folder)
    assert list(contents(folder)) == ["config.json"]


@pytest.mark.parametrize("from_first_release", [False, True])
@pytest.mark.parametrize("to", ["ctranslate2", "transformers"])
def test_an_export_is_ours_by_its_files(nmt, unbroken, to, from_first_release):
    if to == "ctranslate2":
        pytest.importorskip(to)
    nmt("export", unbroken, "--to", to, "-o", "out")
    if from_first_release:
        Path("out/nmt-export.json").unlink()
    write_lines(Path("out/README.md"), ["mine"])
    assert "--force" in nmt("average-checkpoints", unbroken, "-o", "out", status=1).err
    write_model(Path("out"))
    assert contents("out").keys() == {"config.json", "README.md"}


def test_a_published_marian_model_is_not_taken_for_an_export(nmt, unbroken):
    nmt("export", unbroken, "--to", "transformers", "-o", "out")
    Path("out/nmt-export.json").unlink()
    settings = {"suppress_tokens": [0], "transformers_version": "4.27.0"}
    Path("out/generation_config.json").write_text(json.dumps(settings))
    assert own_paths(Path("out")) == []


@pytest.mark.parametrize("name", ["weights", "report.html"])
def test_a_users_file_is_not_overwritten_by_one_of_the_same_name(tmp_path, name):
    write_model(tmp_path / "out")
    write_lines(tmp_path / "out" / name, ["mine"])
    before = contents(tmp_path)
    with (
        pytest.raises(NmtError, match=f"{name} is not part of what is replaced"),
        new_folder(tmp_path / "out", replace=True) as draft,
    ):
        PIPELINE.write(draft, {})
        (draft / "weights").touch()
    assert contents(tmp_path) == before


def test_a_link_is_neither_deleted_nor_followed(tmp_path):
    write_pipeline(tmp_path / "out", weights="old")
    write_model(tmp_path / "shared", weights="shared")
    (tmp_path / "out/theirs").symlink_to(tmp_path / "shared")
    write_pipeline(tmp_path / "out", weights="new")
    (tmp_path / "out/data").symlink_to(tmp_path / "shared")
    with pytest.raises(NmtError, match="data is a link"):
        write_pipeline(tmp_path / "out")
    assert (tmp_path / "out/theirs/weights").read_text() == "shared"


def test_a_read_only_file_of_ours_protects_its_folder(tmp_path):
    write_model(tmp_path / "out", weights="old")
    (tmp_path / "out/weights").chmod(0o444)
    with pytest.raises(NmtError, match="weights is read-only"):
        check_replaceable(tmp_path / "out", force=True)
    remove_folder(tmp_path / "out")
    assert contents(tmp_path / "out").keys() == {"config.json", "weights"}


@pytest.mark.parametrize("output", ["p/model", "p/run", "link"])
def test_an_input_is_guarded_by_what_it_resolves_to(nmt, output):
    shutil.copytree(STORED, "p")
    PIPELINE.write(Path("p"), {})
    Path("link").symlink_to("p/model")
    before = contents("p")
    refusal = nmt("train", "p/data", "--from", "p", "-o", output, "--force", status=1)
    assert "would remove p/" in refusal.err
    assert contents("p") == before


def test_training_keeps_a_users_files_through_force_and_pruning(nmt, data, unbroken):
    shutil.copytree(unbroken, "run")
    shutil.copytree("run/checkpoints/step-0000005", "run/checkpoints/step-0000005-copy")
    copy = contents("run/checkpoints/step-0000005-copy")
    theirs = plant(Path("run"))
    result = nmt(*quick_command(data, "run", {"train.steps": 10}, "--force"))
    assert "Passing over" not in result.err
    assert [each.state.step for each in Run(Path("run")).checkpoints()] == [5, 10]
    remove_folder(Path("run/checkpoints/step-0000005"))
    assert [each.state.step for each in Run(Path("run")).checkpoints()] == [10]
    assert theirs.items() <= contents("run").items()
    assert copy.items() <= contents("run/checkpoints/step-0000005-copy").items()


def test_a_forced_run_starts_anew_among_a_users_files(nmt):
    write_pipeline(Path("p"))
    for part in ("data", "run"):
        shutil.copytree(STORED / part, Path("p", part))
    theirs = plant(Path("p"))
    corpus = ["-l", "en-de", "--train", STORED / "data/valid"]
    small = ["--recipe=tiny", "--set=model.d_model=16", "--set=decode.beam_size=1", "--steps=1"]
    nmt("run", *corpus, *small, "--device=cpu", "--threads=1", "-o", "p", "--force")
    assert theirs.items() <= contents("p").items()
    assert [each.state.step for each in Run(Path("p/run")).checkpoints()] == [1]
    assert not list(Path("p").rglob("*by-nmt*"))


def killed_at(moment, work):
    """Does the work in a child that dies before its nth change to a folder. True if it died."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        return status == 9
    changes = itertools.count()

    def mortal(change):
        return lambda *given, **more: (
            os._exit(9) if next(changes) == moment else change(*given, **more)
        )

    try:
        for name in ("rename", "replace", "unlink", "rmdir", "mkdir"):
            setattr(os, name, mortal(getattr(os, name)))
        work()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_moment_of_a_replacement_mixes_nothing_and_can_be_made_good(tmp_path):
    for moment in itertools.count():
        out = tmp_path / str(moment)
        write_pipeline(out, weights="old", stale="old")
        write_lines(out / "model/notes", ["mine"])
        if not killed_at(moment, lambda out=out: write_pipeline(out, weights="new", extra="new")):
            break
        model = contents(out / "model")
        assert model.pop("notes") == b"mine\n"
        if model.pop("config.json", None) or PIPELINE.is_in(out):
            assert list(model.values()) in ([b"old", b"old"], [b"new", b"new"])
        write_pipeline(out, weights="last")
        expected = {"pipeline.json", "model/config.json", "model/weights", "model/notes"}
        assert contents(out).keys() == expected
    assert moment > 15


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_while_a_checkpoint_is_rewritten_leaves_the_old_one_or_the_new(tmp_path):
    def rewrite(folder):
        with new_folder(folder, replace=True) as draft:
            for name, content in old.items():
                (draft / name).write_bytes(content if name.endswith(".json") else b"new")

    stored = STORED / "run/checkpoints/step-0001200"
    old = contents(stored)
    weights = [name for name in old if not name.endswith(".json")]
    for moment in itertools.count():
        folder = shutil.copytree(stored, tmp_path / str(moment) / stored.name)
        if not killed_at(moment, lambda folder=folder: rewrite(folder)):
            break
        remove_leftovers(folder.parent)
        found = contents(folder)
        assert old.keys() <= found.keys()
        assert [found[name] for name in weights] in ([old[name] for name in weights], [b"new"] * 3)
    assert moment > 10


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_while_pruning_leaves_a_whole_checkpoint_or_none(tmp_path):
    for moment in itertools.count():
        folder = tmp_path / str(moment) / "step-0001200"
        whole = contents(shutil.copytree(STORED / "run/checkpoints" / folder.name, folder))
        if not killed_at(moment, lambda folder=folder: remove_folder(folder)):
            break
        remove_leftovers(folder.parent)
        assert not folder.exists() or whole.items() <= contents(folder).items()
    assert moment > 5
