"""What the commands say about a corpus, and how `--columns` reaches it."""

import json
import shutil
from pathlib import Path

import pytest

import nmt_cli
from nmt_cli.data.identification import is_plainly
from nmt_cli.storage import digest
from nmt_cli.text.languages import Languages
from tests.data.formats.samples import PAIRS, SWAPPED, read, tsv
from tests.support import STORED, Notes

PREPROCESS = ("preprocess", "-l", "en-de", "-o", "data")
ENGLISH, GERMAN = zip(*PAIRS, strict=True)


def test_each_corpus_shows_its_first_pair_and_swapped_files_get_a_warning(nmt):
    Path("a.tsv").write_text(tsv([("", "Leer"), *PAIRS[1:]]))
    Path("first").write_text("\n".join(GERMAN))
    Path("second").write_text("\n".join(ENGLISH))
    said = nmt(*PREPROCESS, "--train", "a.tsv", "--valid", "first,second").err
    assert f"a.tsv begins:\n  en: {ENGLISH[1]}\n  de: {GERMAN[1]}\n" in said
    assert f"first,second begins:\n  en: {GERMAN[0]}\n" in said
    assert "Warning: first,second: the sides look swapped" in said
    assert "a.tsv: the sides" not in said


def test_the_identifier_has_no_say_on_unknown_or_close_languages():
    assert is_plainly(ENGLISH, GERMAN, Languages("en-GB", "deu"))
    assert not is_plainly(ENGLISH, GERMAN, Languages("en", "gsw"))
    spanish = ["La biblioteca de la ciudad está abierta durante todo el día para los estudiantes."]
    portuguese = ["A biblioteca da cidade está aberta durante todo o dia para os estudantes."]
    assert not is_plainly(spanish, portuguese, Languages("es", "pt"))
    assert is_plainly(spanish, [" ".join(GERMAN)], Languages("es", "de"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Tom &apos;s cat", "Moses"), ("A cat naps .", "tokenised"), ("A c@@ at", "BPE")],
)
def test_tokenised_text_gets_a_warning(tmp_path, text, cause):
    notes = Notes()
    read(tmp_path, "a.tsv", tsv([(text, "Katze")] * 3), notes=notes)
    assert cause in notes.text


def test_one_columns_serves_several_corpora(nmt):
    Path("a.tsv").write_text(tsv([("b", "a"), *SWAPPED[:2]]))
    Path("b.tsv").write_text(tsv([("de", "en"), *SWAPPED[2:]]))
    said = nmt(*PREPROCESS, "--train", "a.tsv", "--valid", "b.tsv", "--columns", "a,b").err
    assert f"a.tsv begins:\n  en: {ENGLISH[0]}" in said
    assert "b.tsv has no columns a,b" in said
    assert Path("data/valid.en").read_text().splitlines() == list(ENGLISH[2:])


def test_numbers_that_swap_a_table_get_a_warning(tmp_path):
    notes = Notes()
    assert read(tmp_path, "a.tsv", tsv(PAIRS), columns="2,1", notes=notes) == SWAPPED
    assert "look swapped" in notes.text


def test_other_columns_are_other_data(nmt):
    Path("a.tsv").write_text(tsv((de, en, de) for en, de in PAIRS))
    nmt_cli.preprocess("en-de", "a.tsv", "data", columns=(2, 1), threads=1)
    again = (*PREPROCESS, "--train", "a.tsv", "--columns")
    assert "already prepared" in nmt(*again, "2,1").err
    assert "a different --columns" in nmt(*again, "2,3", status=1).err
    assert "by name or by number from 1" in nmt(*again, "0,1", status=2).err


def test_data_from_before_columns_counts_as_done(nmt):
    shutil.copytree(STORED / "data", "data")
    Path("a.tsv").write_text(tsv(PAIRS))
    header = json.loads(Path("data/data.json").read_text())
    header["request"]["--train"] = [f"utf-8 {digest(Path('a.tsv'))}"]
    Path("data/data.json").write_text(json.dumps(header))
    assert "already prepared" in nmt(*PREPROCESS, "--train", "a.tsv", "--vocab-size", 600).err


def test_rescore_takes_columns(nmt):
    Path("a.tsv").write_text(tsv(PAIRS))
    Path("b.tsv").write_text(tsv(SWAPPED))
    straight = nmt("rescore", STORED / "model", "a.tsv").out
    assert nmt("rescore", STORED / "model", "b.tsv", "--columns", "2,1").out == straight
    assert len(straight.splitlines()) == len(PAIRS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--train", "~nosuchuser/c"], "There is no ~nosuchuser/c"),
        (["--train", "empty.tsv"], "empty.tsv holds no sentence pairs"),
        (["--train", "empty.tsv,empty.tsv", "--columns", "1,2"], "no corpus here is one"),
    ],
)
def test_a_corpus_that_cannot_serve_is_named(nmt, arguments, message):
    Path("empty.tsv").touch()
    assert message in nmt(*PREPROCESS, *arguments, status=1).err
