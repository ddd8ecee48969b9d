"""A table gives the right two columns, or is refused."""

import json

import pytest

from nmt_cli.errors import NmtError
from tests.data.formats.samples import PAIRS, SWAPPED, read, table, tsv

WORDS = ["alpha", "beta", "gamma", "delta"]
WITH_WORDS = [(word, *pair) for word, pair in zip(WORDS, PAIRS, strict=True)]
WITH_KEYS = [(f"menu.{word}", en, de) for word, en, de in WITH_WORDS]
ROLES = ("source_lang", "target_lang", "source_text", "target_text")
BOTH_WAYS = [("en", "de", *pair) for pair in PAIRS[:2]] + [("de", "en", *p) for p in SWAPPED[2:]]
CLEAR = {
    "urls.tsv": tsv(
        (f"https://{word}.example/en", f"https://{word}.example/de", en, de, 0.9)
        for word, en, de in WITH_WORDS
    ),
    "notes-last.tsv": tsv((en, de, f"{word} note") for word, en, de in WITH_WORDS),
    "credits.tsv": tsv(
        (en, de, f"CC BY 2.0, sentence 7, by {word}") for word, en, de in WITH_WORDS
    ),
    # A regular expression once took quadratic time over such a cell.
    "base64.tsv": tsv((en, de, f"{word}{'a1B2' * 25_000} =") for word, en, de in WITH_WORDS),
    "comment.csv": table([("German (comment)", "English", "German"), *WITH_WORDS]),
    "keys.csv": table([("key", "source_string", "target_string"), *WITH_KEYS]),
    "labels.csv": table([ROLES, *BOTH_WAYS]),
    "labels.tsv": tsv(BOTH_WAYS),
    "labels.json": json.dumps([dict(zip(ROLES, row, strict=True)) for row in BOTH_WAYS]),
    "title.csv": table([("Project:", "Manual"), ("German", "English"), *SWAPPED]),
    "wordy.csv": table([("German words/sentences", "English words/sentences"), *SWAPPED]),
}


@pytest.mark.parametrize("name", CLEAR)
def test_a_table_that_leaves_no_doubt_is_read(tmp_path, name):
    assert read(tmp_path, name, CLEAR[name]) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "shown", "columns"),
    [
        ("a.tsv", tsv(WITH_KEYS), "1: menu.alpha", "2,3"),
        ("a.tsv", tsv(SWAPPED), "swapped", "2,1"),
        ("a.csv", table([("source", "target"), *SWAPPED]), "swapped", "Target, Source"),
        ("a.csv", table([("de-AT", "en", "de-CH"), *WITH_WORDS]), r"3 \(de-CH\)", "en,de-CH"),
        ("a.csv", table([("key", "English", "ours"), *WITH_KEYS]), r"3 \(ours\)", "2,3"),
        ("a.txt", table([("x", "y"), *SWAPPED]), None, "y,x"),
        ("a.csv", table([("ours", "target_text"), *PAIRS]), r"1 \(ours\)", "1,2"),
        ("a.json", json.dumps([{"b": de, "a": en} for en, de in PAIRS]), r"1 \(b\)", "a,b"),
    ],
    ids=range(8),
)
def test_a_table_in_doubt_is_refused_until_its_columns_are_given(
    tmp_path, name, content, shown, columns
):
    with pytest.raises(NmtError, match=f"(?s){shown}.*--columns" if shown else "two columns"):
        read(tmp_path, name, content)
    assert read(tmp_path, name, content, columns=columns) == PAIRS


@pytest.mark.parametrize("columns", ["en,fr", "1,3", "1,en"])
def test_columns_that_are_not_there_are_refused(tmp_path, columns):
    with pytest.raises(NmtError, match=rf"(?s)has no columns {columns}.*2 \(de\)"):
        read(tmp_path, "a.tsv", tsv([("en", "de"), *PAIRS]), columns=columns)


def test_the_names_of_the_languages_may_be_a_pair(tmp_path):
    pairs = [*PAIRS[:2], ("English", "Deutsch"), *PAIRS[2:]]
    assert read(tmp_path, "a.tsv", tsv(pairs)) == pairs


def test_they_may_be_a_pair_beside_other_columns_too(tmp_path):
    pairs = [*PAIRS[:2], ("English", "Deutsch"), *PAIRS[2:]]
    assert read(tmp_path, "a.tsv", tsv((n, *pair) for n, pair in enumerate(pairs))) == pairs
    titled = [("Project:", "Manual", ""), ("Key", "English", "Deutsch"), *WITH_KEYS]
    assert read(tmp_path, "b.tsv", tsv(titled)) == PAIRS


@pytest.mark.parametrize(
    ("languages", "header"),
    [
        ("en-id", ("id", "English", "Indonesian")),
        ("en-id", ("id", "source", "target")),
        ("en-id", ("number", "en", "id")),
        ("en-no", ("No", "English", "Norwegian")),
    ],
)
def test_row_numbers_are_not_indonesian_or_norwegian(tmp_path, languages, header):
    numbered = [(number, *pair) for number, pair in enumerate(PAIRS)]
    records = json.dumps([dict(zip(header, row, strict=True)) for row in numbered])
    assert read(tmp_path, "a.tsv", tsv([header, *numbered]), languages) == PAIRS
    assert read(tmp_path, "a.json", records, languages) == PAIRS


def test_keys_under_id_leave_doubt_about_indonesian(tmp_path):
    with pytest.raises(NmtError, match=r"(?s)more than one column.*--columns"):
        read(tmp_path, "a.tsv", tsv([("id", "English", "Indonesian"), *WITH_KEYS]), "en-id")


def test_a_row_in_other_languages_gives_no_text(tmp_path):
    content = table([ROLES, *BOTH_WAYS, ("en", "fr", "Yes.", "Oui.")])
    assert read(tmp_path, "a.csv", content) == [*PAIRS, ("", "")]


def test_two_translations_of_one_source_are_refused(tmp_path):
    rows = [("source", "mt", "reference"), *((en, f"Also {de}", de) for en, de in PAIRS)]
    with pytest.raises(NmtError, match="--columns"):
        read(tmp_path, "a.csv", table(rows))
    assert read(tmp_path, "a.csv", table(rows), columns="source,reference") == PAIRS
