"""One model for several directions, from its corpora to its translations."""

import json
from pathlib import Path

import pytest

import nmt_cli
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.storage import remove_folder
from nmt_cli.text.lines import read_lines, write_lines
from tests.support import QUICK, STORED, assert_identical, last_weights

SENTENCES = {
    "en": "the old dog sleeps here",
    "de": "der alte Hund schläft hier",
    "cs": "starý pes tady spí dnes",
}
DIRECTIONS = ["en-de", "de-en", "en-cs"]
OPTIONS = {"recipe": "base", "precision": "fp32", "processes": 1, "threads": 1, "device": "cpu"}
SETTINGS = QUICK | {
    "train.tokens_per_update": 100,
    "train.checkpoint_every": 100,
    "train.learning_rate": 0.02,
    "model.dropout": 0,
    "model.norm": "pre",
}


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    """The target depends on the direction alone, so a model that ignores its tags fails."""
    monkeypatch.chdir(tmp_path)
    for language, sentence in SENTENCES.items():
        write_lines(Path(f"train.{language}"), 20 * [sentence])
        write_lines(Path(f"valid.{language}"), [sentence])


def run(output, steps, languages=DIRECTIONS, **options):
    options |= {"keep": ["duplicates", "overlap"], "valid": "valid", "settings": SETTINGS}
    return nmt_cli.run(languages, "train", output, steps=steps, **options, **OPTIONS)


def test_each_direction_is_learnt_validated_scored_and_reported(nmt):
    result = run("out", 60)
    assert result["bleu"] == pytest.approx(100)
    assert list(result["directions"]) == DIRECTIONS
    last = Run(Path("out/run")).log()[-1]
    assert list(last["directions"]) == DIRECTIONS
    losses = [figures["loss"] for figures in last["directions"].values()]
    assert last["loss"] == pytest.approx(sum(losses) / 3)

    report = Path("out/report.html").read_text()
    for direction, scores in result["directions"].items():
        source, target = direction.split("-")
        assert list(read_lines(Path(scores["name"]))) == [SENTENCES[target]]
        output = nmt("translate", "out", "-l", direction, "-i", f"valid.{source}").out
        assert output == SENTENCES[target] + "\n"
        sample = report.partition(f"source, {direction}")[2].partition("</dl>")[0]
        assert sample.count(SENTENCES[target]) == 2  # The reference, and the translation.
    refusal = nmt("translate", "out", "-i", "valid.en", status=1)
    assert "translates en-de, de-en, en-cs" in refusal.err
    for path in ("out/data", "out/run"):
        assert "en-cs" in nmt("info", path).out
        assert json.loads(nmt("info", path, "--json").out)["languages"] == "en-de, de-en, en-cs"

    Path("out/valid.output.en-de.de").write_text("mine")
    remove_folder(Path("out"))
    assert [path.name for path in Path("out").iterdir()] == ["valid.output.en-de.de"]


def test_a_model_with_one_direction_gains_others_and_resumes_exactly():
    nmt_cli.preprocess(
        DIRECTIONS, "train", "data", valid="valid", keep="overlap", vocab_from=STORED / "model"
    )
    settings = {"train.tokens_per_update": 30, "decode.max_length": 2}
    options = OPTIONS | {"settings": settings, "from_model": STORED / "model"}
    nmt_cli.train("data", "whole", steps=2, **options)
    for steps in (1, 2):
        nmt_cli.train("data", "resumed", steps=steps, **options)
    assert_identical(last_weights(Path("resumed")), last_weights(Path("whole")))
    nmt_cli.average_checkpoints("whole", "model")
    directions = Model.load(Path("model")).record.directions
    prompts = [directions.choose(each).prompt.before_source for each in directions]
    assert prompts == [(), (">>en<<",), (">>cs<<",)]


def test_a_second_l_replaces_the_first_with_a_warning(nmt):
    corpora = ["--train", "train", "--valid", "valid", "--keep", "overlap"]
    found = nmt("preprocess", "-l", "en-de", "-l", "en-cs", *corpora, "-o", "data")
    assert "Only the last -l counts" in found.err
    assert "-l en-de,en-cs." in found.err
    assert Dataset(Path("data")).all_languages == [("en", "cs")]
