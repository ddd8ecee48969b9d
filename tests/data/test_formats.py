"""One corpus, saved in every way that people save it."""

import csv
import gzip
import io
import json
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.data.corpus import Corpus
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize

PAIRS = [
    ("A cat naps, then eats.", "Eine Katze döst; dann frisst sie."),
    ('He said "yes".', "Er sagte „ja“."),
    ("Press <b>Stop</b> & wait.", "<b>Stopp</b> drücken & warten."),
    ("It snows.", "Es schneit."),
]


def read(folder, name, content, languages="en-de", encoding="utf-8"):
    path = Path(folder, name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    corpus = Corpus.find(str(path), Languages.parse(languages), encoding)
    return [(normalize(pair.source), normalize(pair.target)) for pair in corpus.pairs()]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def tmx(pairs, tags=("en", "de"), head=""):
    units = (
        "".join(
            f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>'
            for tag, text in zip(tags, pair, strict=True)
        )
        for pair in pairs
    )
    return f"{head}<tmx><body>{''.join(f'<tu>{unit}</tu>' for unit in units)}</body></tmx>"


def po(pairs, language="de"):
    entries = [("", f"Language: {language}\n"), *pairs]
    quoted = ([json.dumps(side, ensure_ascii=False) for side in pair] for pair in entries)
    return "".join(f"msgid {source}\nmsgstr {target}\n\n" for source, target in quoted)


ESCAPED = [tuple(map(escape, pair)) for pair in PAIRS]
PLAIN_TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
FILES = {
    "plain.tsv": PLAIN_TSV,
    "credits.txt": "\ufeff" + PLAIN_TSV.replace("\n", "\tCC BY\r\n") + "\r\n",
    "packed.tsv.gz": gzip.compress(PLAIN_TSV.encode()),
    "quoted.tsv": table([("en", "de"), *PAIRS], delimiter="\t"),
    "ids.tsv": "".join(f"{n}\t{en}\t{n + 9}\t{de}\n" for n, (en, de) in enumerate(PAIRS)),
    "labels.tsv": "".join(f"eng\tdeu\t{en}\t{de}\n" for en, de in PAIRS),
    "labels.csv": table(("de", de, "en", en) for en, de in PAIRS),
    "long.csv": table([("en", "de", "notes"), *((*pair, "x" * 140_000) for pair in PAIRS)]),
    "bare.csv": table(PAIRS),
    "roles.csv": table([("id", "source", "target"), *((7, *pair) for pair in PAIRS)]),
    "sheet.CSV": table(
        [("Our texts", ""), ("", ""), ("Deutsch", "English (UK)"), *(p[::-1] for p in PAIRS)],
        delimiter=";",
    ).replace("It snows.", '"It\nsnows."'),
    "hub.json": "".join(json.dumps({"translation": {"de": d, "en": e}}) + "\n" for e, d in PAIRS),
    "flat.jsonl": "\n\n".join(json.dumps({"EN": e, "de_DE": d, "n": 1}) for e, d in PAIRS),
    "memory.tmx": tmx([pair[::-1] for pair in ESCAPED], ("DE-de", "en-US")),
    "wide.tmx": tmx(
        ESCAPED, head='<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    ).encode("utf-16"),
    "de.po": po([*PAIRS, ("Untranslated", "")], "de_DE")
    + '#, fuzzy\nmsgid "Doubt"\nmsgstr "Zweifel"\n\n#~ msgid "Old"\n#~ msgstr "Alt"\n',
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_pairs(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == PAIRS


@pytest.mark.parametrize("name", ["quoted.tsv", "hub.json", "memory.tmx", "de.po"])
def test_a_file_that_names_its_languages_serves_both_directions(tmp_path, name):
    assert read(tmp_path, name, FILES[name], "de-en") == [pair[::-1] for pair in PAIRS]


CELL = st.text('ab ",;\t\n', max_size=8).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;"))
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, delimiter):
    content = table([("en", "de"), *rows], delimiter=delimiter)
    expected = [tuple(map(normalize, row)) for row in rows]
    assert read(tmp_path_factory.getbasetemp(), "any.csv", content) == expected


def test_stray_quotes_in_a_tsv_join_no_lines(tmp_path):
    pairs = [('"Wait, he said.', "„Warte."), ('Not yet."', "Noch nicht.“"), ('"A" or "B"', "A, B")]
    assert read(tmp_path, "a.tsv", "".join(f"{en}\t{de}\n" for en, de in pairs)) == pairs


def test_tmx_keeps_tags_drops_other_codes_and_expands_no_entity(tmp_path):
    (tmp_path / "other").write_text("fetched")
    head = f'<!DOCTYPE tmx [<!ENTITY a "grown"><!ENTITY b SYSTEM "{tmp_path}/other">]>'
    pairs = [("<bpt>&lt;b&gt;</bpt>Go<ept>&lt;/b&gt;</ept>", r"<ph>{\b </ph>Los"), ("&a;", "&b;")]
    assert read(tmp_path, "a.tmx", tmx(pairs, head=head)) == [("<b>Go</b>", "Los"), ("&a;", "&b;")]


def test_po_plurals_are_two_pairs(tmp_path):
    entry = 'msgid "%d cat"\nmsgid_plural "%d cats"\nmsgstr[0] "%d Katze"\nmsgstr[1] "%d Katzen"\n'
    expected = [("%d cat", "%d Katze"), ("%d cats", "%d Katzen")]
    assert read(tmp_path, "a.po", po([]) + entry) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", PLAIN_TSV.encode("utf-16"), "line 1.*\n.*--encoding"),
        ("a.txt", "One, two.\nThree, four.\n", "does not have two columns"),
        ("a.csv", "en,de\nA,B\nC,D\nYes, sir,Ja\n", "line 4: 3 cells"),
        ("a.csv", 'en,de\nA,B\n"Open,Offen\n', "line 3: a quoted cell"),
        ("a.csv", "en,fr\nYes,Oui\n", "line 1: the header does not name en-de"),
        ("a.jsonl", '{"en": "A", "de": "B"}\n{"en":\n', "line 2: not a JSON object"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", '{"en": "A", "fr": "B"}\n', r"2 \(fr\): B"),
        ("a.tmx", tmx(ESCAPED, ("en", "fr")), "Its languages are en, fr"),
        ("a.tmx", tmx(ESCAPED)[:-20], "not well-formed"),
        ("a.po", po(PAIRS, "fr"), "translates into fr"),
        ("a.po", po([]) + "nonsense here\n", "line 4"),
        ("a.xlsx", b"PK", "cannot be opened as a workbook"),
        ("a.tsv.gz", gzip.compress(PLAIN_TSV.encode())[:-30], "Cannot read"),
    ],
    ids=range(14),
)
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(NmtError, match=message):
        read(tmp_path, name, content)
