import json
import os
from pathlib import Path

import pytest

from nmt_cli.data.formats.reading import Columns
from nmt_cli.data.matching import match_corpora
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import parse_directions
from tests.data.formats.samples import po, tmx, tsv, xliff_1

WORDS = {"en": "Dog", "de": "Hund", "cs": "Pes", "fr": "Chien"}
EVERY = "en-de,de-en,en-cs,cs-de,fr-cs"


@pytest.fixture(autouse=True)
def beside_a_corpus_of_all_languages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, word in WORDS.items():
        Path(f"all.{language}").write_text(word)


def served(name, files, directions=EVERY, columns=None):
    """Lists the directions that `name` serves, each of which must get its own two words."""
    for file, content in files.items():
        Path(file).write_text(content)
    columns = columns and Columns.parse(columns)
    train, _, _ = match_corpora(
        parse_directions(directions), [name, "all"], [], [], "utf-8", columns
    )
    for (source, target), corpus in train[0].items():
        assert [pair[1:] for pair in corpus.pairs()] == [(WORDS[source], WORDS[target])]
    return ",".join(map(str, train[0]))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tmx", tmx([("Pes", "Dog", "Hund")], ("cs", "en", "de")), "en-de,de-en,en-cs,cs-de"),
        ("a.xlf", xliff_1([("Dog", "Hund")]), "en-de,de-en"),
        ("a.po", po([("Dog", "Hund")]), "en-de,de-en"),
        ("a.jsonl", json.dumps({"translation": {"de": "Hund", "cs": "Pes"}}), "cs-de"),
        ("a.tsv", tsv([("German", "English"), ("Hund", "Dog")]), "en-de,de-en"),
        ("a.en-cs.tsv", tsv([("de", "en"), ("Hund", "Dog")]), "en-de,de-en"),
        ("a.de-en.tsv", tsv([("Hund", "Dog")]), "en-de,de-en"),
        ("CS_EN.tsv", tsv([("source", "target"), ("Pes", "Dog")]), "en-cs"),
    ],
)
def test_a_file_serves_the_directions_whose_languages_it_has(name, content, expected):
    assert served(name, {name: content}) == expected


def test_files_of_one_side_are_known_by_their_endings():
    assert served("all", {}) == EVERY
    assert served("a", {"a.en": "Dog", "a.cs": "Pes"}) == "en-cs"
    assert served("all.de,all.cs", {}) == "cs-de"


def test_with_two_languages_a_corpus_has_the_order_of_the_first_direction():
    assert served("a.tsv", {"a.tsv": "Hund\tDog"}, "de-en,en-de") == "de-en,en-de"
    assert served("a,b", {"a": "Dog", "b": "Hund"}, "en-de,de-en") == "en-de,de-en"


def test_columns_keep_their_meaning_when_directions_are_added():
    assert served("de-en.tsv", {"de-en.tsv": "Hund\tDog"}, columns="2,1") == "en-de,de-en"


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("a.tsv", {"a.tsv": "Dog\tHund"}, "as in corpus.en-de.tsv"),
        ("a,b", {"a": "Dog", "b": "Hund"}, "as in corpus.en,corpus.de"),
        ("a.tmx", {"a.tmx": tmx([("Hond", "Cane")], ("nl", "it"))}, "languages are nl, it"),
    ],
)
def test_a_corpus_of_unknown_languages_is_refused(name, files, message):
    with pytest.raises(NmtError, match=message):
        served(name, files)


def test_a_direction_without_a_corpus_is_refused():
    with pytest.raises(NmtError, match="No corpus has the languages of en-nl"):
        served("all", {}, "en-de,en-nl")


def test_a_pipe_is_refused_before_it_is_opened():
    os.mkfifo("a.tsv")
    with pytest.raises(NmtError, match="is a pipe"):
        served("a.tsv", {})
