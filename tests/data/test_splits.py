from pathlib import Path

import numpy as np
import pytest

import nmt_cli
from nmt_cli.data.dataset import Dataset
from nmt_cli.text.lines import write_lines

WORDS = {"en": "dog", "de": "Hund", "cs": "pes"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corpus(prefix, languages, numbers):
    """A sentence and its translations have the same number."""
    for language in languages.split():
        write_lines(Path(f"{prefix}.{language}"), [f"{WORDS[language]} {n}" for n in numbers])
    return prefix


def numbers_in(lines):
    return {int(line.split()[1]) for line in lines}


def prepared(languages, train, **options):
    """Returns the numbers that each direction trains on, and those that it validates on."""
    nmt_cli.preprocess(languages, train, "data", vocab_size=300, threads=1, **options)
    dataset, first, training, validation = Dataset(Path("data")), 0, {}, {}
    for each in dataset.all_languages:
        count = dataset.summary_of(each)["train"]
        sources, targets = dataset.train.padded(np.arange(first, first + count))
        assert set(dataset.vocabulary.pieces(sources[:, 0].tolist())) == {f">>{each.target}<<"}
        for language, side in zip(each, (sources, targets), strict=True):
            lines = [dataset.vocabulary.decode(row.tolist()) for row in side]
            assert {line.split()[0] for line in lines} == {WORDS[language]}
        training[str(each)] = numbers_in(lines)
        validation[str(each)] = numbers_in(dataset.text("valid", each)[0])
        first += count
    return training, validation


def test_all_directions_of_a_corpus_hold_out_the_same_sentences():
    training, validation = prepared("en-de,de-en,cs-en,de-cs", corpus("a", "en de cs", range(100)))
    assert len(validation["en-de"]) == 5
    for direction in training:
        assert validation[direction] == validation["en-de"]
        assert training[direction] == set(range(100)) - validation["en-de"]


@pytest.mark.parametrize("languages", ["de-en,en-cs", "en-cs,de-en"])
def test_corpora_that_overlap_in_part_lose_what_the_other_holds_out(languages):
    parts = {"de-en": set(range(200)), "en-cs": set(range(150, 400))}
    train = [corpus("a", "en de", parts["de-en"]), corpus("b", "en cs", parts["en-cs"])]
    training, validation = prepared(languages, train)
    assert [len(validation[direction]) for direction in parts] == [10, 12]
    for direction, part in parts.items():
        assert training[direction] == part - validation["de-en"] - validation["en-cs"]


def test_given_sets_leave_the_training_of_every_direction():
    training, validation = prepared(
        "en-de,de-en,cs-en",
        corpus("a", "en de cs", range(30)),
        valid=[corpus("v", "en de", [1, 2]), corpus("w", "en cs", [3])],
        test=corpus("t", "en cs", [4]),
    )
    assert validation == {"en-de": {1, 2}, "de-en": {1, 2}, "cs-en": {3}}
    assert list(training.values()) == 3 * [{0, *range(5, 30)}]
