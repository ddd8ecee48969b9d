import itertools
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import nmt_cli
from nmt_cli.api.data import data_request, monolingual_texts
from nmt_cli.api.models import info
from nmt_cli.callbacks import SILENT
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError
from nmt_cli.synthetic import translating
from nmt_cli.synthetic.collecting import collect
from nmt_cli.synthetic.folder import SyntheticFolder
from nmt_cli.synthetic.plan import make_plan
from nmt_cli.text.lines import read_lines, write_lines
from tests.support import QUICK, STORED, Notes, assert_identical, last_weights

TEACHER = STORED / "model"
FROZEN = {"train.learning_rate": 1e-12}


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """It would take as long as all the rest."""
    monkeypatch.setattr("nmt_cli.pipeline.write_report", lambda *_, **__: None)


def run(languages, train, output="out", settings=None, **options):
    notes = Notes()
    options = {"steps": 2, "vocab_size": 400, "keep": "length_ratio"} | options
    hardware = {"device": "cpu", "precision": "fp32", "threads": 1}
    settings = QUICK | {"decode.beam_size": 1} | (settings or {})
    nmt_cli.run(languages, train, output, settings=settings, reporter=notes, **hardware, **options)
    return notes.text


def lines(path):
    return list(read_lines(Path(path)))


def training_pairs(folder):
    dataset = Dataset(Path(folder))
    decode, ends = dataset.vocabulary.decode_as_is, dataset.train.lengths.cumsum().tolist()
    ids = dataset.train.ids.tolist()
    sides = [decode(ids[start : end - 1]) for start, end in itertools.pairwise([0, *ends])]
    return set(zip(sides[::2], sides[1::2], strict=True))


def assert_starts_from(model, weights):
    for name, tensor in model.weights.items():
        assert (tensor - weights[name]).abs().max() < 1e-7, name


def test_back_translation_adds_the_reverse_models_pairs_and_starts_from_its_weights(texts):
    real, more = texts
    mono = {"de": ["more.de", "real.de"]}
    run("en-de", "real.tsv", columns="2,1", mono=mono, settings=FROZEN)

    reverse_pairs = {pair[::-1] for pair in training_pairs("out/synthetic/real-data")}
    valid = set(zip(*Dataset(Path("out/data")).text("valid"), strict=True))
    assert valid
    assert reverse_pairs == set(real) - valid
    german = lines("out/synthetic/back-translated.en-de.de")
    assert sorted(german) == sorted(pair[1] for pair in {*real, *more} - valid)
    english = nmt_cli.Translator.load("out/synthetic/reverse-run").translate(german)
    assert training_pairs("out/data") == reverse_pairs | set(zip(english, german, strict=True))

    model, reverse = Model.load(Path("out/model")), last_weights(Path("out/synthetic/reverse-run"))
    assert list(model.record.directions) == [("en", "de")]
    state = Run(Path("out/run")).checkpoints()[-1].state
    assert state.recipe.train.corpus_weights == (round((137 / 57) ** 0.5, 1), 1)
    assert (state.step, state.parent) == (2, None)
    assert_starts_from(model, reverse)

    write_lines(Path("out/synthetic/reverse-run/notes.txt"), ["Mine."])
    run("en-de", "real", mono={"de": "more.de"}, force=True)
    assert lines("out/synthetic/reverse-run/notes.txt") == ["Mine."]


@pytest.mark.parametrize("test", [None, "more"])
def test_the_reverse_model_learns_no_held_out_source_from_another_translation(texts, test):
    twice = [f"{en}\t{de}{end}" for en, de in (*texts[0], *texts[1]) for end in ("", "!")]
    write_lines(Path("twice.tsv"), twice)
    write_lines(Path("other.de"), ["Ein Satz."])
    data = data_request("en-de", "twice.tsv", None, test, 400, None, (), "utf-8")
    plan = make_plan(data, monolingual_texts({"de": "other.de"}, data, "utf-8"), None)
    collect(plan, Path("synthetic"), 1, SILENT)
    held_out = lines("synthetic/real-data/valid.en") + (lines("more.en") if test else [])
    assert {english for _, english in training_pairs("synthetic/real-data")}.isdisjoint(held_out)


def test_a_student_goes_on_after_any_stop_and_refuses_other_text(texts, monkeypatch):
    options = {"mono": {"en": "more.en"}, "teacher": TEACHER}
    assert "how close the model comes to its teacher" in run("en-de", None, "whole", **options)
    taught = training_pairs("whole/data")
    assert len(taught & set(texts[1])) > len(taught) / 2

    save_progress = SyntheticFolder.save_progress

    def stop_and_then_die(folder, job, progress):
        if progress.done > 32:
            raise SystemExit  # The second part is in the files, and does not count yet.
        if progress.done:
            os.kill(os.getpid(), signal.SIGTERM)
        save_progress(folder, job, progress)

    with monkeypatch.context() as patch:
        patch.setattr(SyntheticFolder, "save_progress", stop_and_then_die)
        with pytest.raises(KeyboardInterrupt, match="saved after 32 sentences"):
            run("en-de", None, **options)
        with pytest.raises(SystemExit):
            run("en-de", None, **options)
    assert info(Path("out"))["state"] == "stopped"
    with pytest.raises(NmtError, match="out has no model yet"):
        nmt_cli.Translator.load("out")

    shutil.copytree(TEACHER, "copy")
    for changes, option in [
        ({"mono": {"en": "real.en"}}, "--mono"),
        ({"teacher": "whole"}, "--teacher"),
        ({"valid": "real"}, "--valid"),
    ]:
        with pytest.raises(NmtError, match=f"made with a different {option}.\n"):
            run("en-de", None, **options | changes)
    with pytest.raises(NmtError, match="different --mono and --teacher"):
        run("en-de", "real")
    assert "Going on after 32 of 80" in run("en-de", None, **options | {"teacher": "copy"})
    assert_identical(last_weights(Path("out/run")), last_weights(Path("whole/run")))

    write_lines(Path("out/synthetic/notes.txt"), ["Mine."])
    run("en-de", "real", force=True)
    assert [path.name for path in Path("out/synthetic").iterdir()] == ["notes.txt"]
    with pytest.raises(NmtError, match="different --teacher"):
        run("en-de", "real", teacher=TEACHER)


def test_a_student_of_the_teachers_width_starts_from_its_lowest_layers(texts, trained):
    shape = {"model.d_model": 32, "model.d_ff": 64, "model.norm": "pre"}
    options = {"mono": {"en": "more.en"}, "teacher": TEACHER, "vocab_size": None}
    weights = {"train.corpus_weights": [2]}  # Like the recipe, they need not be given again.
    notes = run("en-de", None, recipe="base", settings=shape | FROZEN | weights, **options)
    assert "from nothing" not in notes  # That advice is not for someone who has a teacher.
    student = Model.load(Path("out/model"))
    assert student.vocabulary.digest == trained.vocabulary.digest
    assert {name[:9] for name in trained.weights.keys() - student.weights.keys()} == {"decoder.1"}
    assert_starts_from(student, trained.weights)
    assert "is finished" in run("en-de", None, settings=shape | FROZEN, **options)


def test_translating_takes_at_most_half_of_the_minutes_and_training_the_rest(texts, monkeypatch):
    clock = itertools.count(step=150)  # Each part seems to take that many seconds.
    monkeypatch.setattr(translating, "time", SimpleNamespace(monotonic=clock.__next__))
    notes = run("en-de", "real", mono={"en": "more.en"}, teacher=TEACHER, minutes=10)
    assert "only 64 of 137 sentences" in notes
    assert Run(Path("out/run")).checkpoints()[-1].state.recipe.train.minutes == 5
    assert set(zip(*Dataset(Path("out/data")).text("valid"), strict=True)) < set(texts[0])


def test_several_directions_keep_their_own_validation_sets_and_gain_no_direction(texts):
    write_lines(Path("real.nl"), [english[::-1] for english, _ in texts[0]])
    run("en-de,en-nl", "real", mono={"de": "more.de"})
    dataset = Dataset(Path("out/data"))
    assert list(Model.load(Path("out/model")).record.directions) == [("en", "de"), ("en", "nl")]
    synthetic = [dataset.summary_of(each)["corpus_sizes"][1] for each in dataset.all_languages]
    assert synthetic == [80, 0]
    assert set(zip(*dataset.text("valid", dataset.all_languages[0]), strict=True)) < set(texts[0])
