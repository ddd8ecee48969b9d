"""One corpus, saved in every way that people save it."""

import gzip
import json
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.data.corpus import Corpus
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize
from tests.data.formats.samples import (
    PAIRS,
    SWAPPED,
    parquet,
    po,
    read,
    table,
    tmx,
    wmt,
    workbook,
    xliff_1,
    xliff_2,
)
from tests.support import Notes

ESCAPED = [tuple(map(escape, pair)) for pair in PAIRS]
PLAIN_TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
RECORDS = [{"id": 1, "translation": {"de": de, "en": en}} for en, de in PAIRS]
FILES = {
    "bars.txt": "".join(f"{en} ||| {de}\n" for en, de in PAIRS),
    "array.json": "\ufeff" + json.dumps(RECORDS, indent=1),
    "array.json.gz": gzip.compress(json.dumps(RECORDS).encode()),
    "lists.json": json.dumps(PAIRS),
    "hub.parquet": parquet(RECORDS),
    "flat.parquet": parquet([{"score": 0.5, "German": de, "English": en} for en, de in PAIRS]),
    "book.xlsx": workbook(texts=[["Our texts"], [], ["", "DE", "EN"], *([1, *p] for p in SWAPPED)]),
    "one.xliff": xliff_1(ESCAPED),
    "two.xlf": xliff_2(ESCAPED),
    "test.xml": wmt(ESCAPED),
    "memory.xml": tmx(ESCAPED),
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
    ).replace(PAIRS[3][0], '"It\nsnows in the mountains every winter."'),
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


@pytest.mark.parametrize(
    "name", ["quoted.tsv", "hub.json", "memory.tmx", "de.po", "one.xliff", "test.xml", "book.xlsx"]
)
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


def test_a_break_code_leaves_a_space(tmp_path):
    codes = ['<ph type="lb"/>', r"<ph>\line </ph>", r"<ut>{\par}</ut>", "<ph>&#10;</ph>"]
    pairs = [(f"one{code}two", f"eins{code}zwei") for code in codes]
    assert read(tmp_path, "a.tmx", tmx(pairs)) == [("one two", "eins zwei")] * len(codes)


@pytest.mark.parametrize(
    ("languages", "expected"), [("en-pt-BR", ["BR", "any"]), ("en-pt", ["PT", "BR", "any"])]
)
def test_a_region_that_is_asked_for_is_honoured(tmp_path, languages, expected):
    content = "<all>{}</all>".format(
        tmx([("a", "PT")], ("en", "pt-PT"))
        + tmx([("b", "BR")], ("en", "PT_br"))
        + tmx([("c", "any")], ("en-GB", "pt"))
    )
    assert [target for _, target in read(tmp_path, "a.tmx", content, languages)] == expected


def test_xliff_1_gives_only_translated_sentences(tmp_path):
    one, two = (f'<mrk mtype="seg" mid="{number}">' for number in (1, 2))
    more = f"""
        <trans-unit translate="no"><source>Kept</source><target>Kept</target></trans-unit>
        <trans-unit><source>New</source><target state="new">New</target></trans-unit>
        <trans-unit><source>Open</source><alt-trans><target>Offen</target></alt-trans></trans-unit>
        <trans-unit><source>One. Two.</source>
          <seg-source>{one}One.</mrk> {two}Two.</mrk></seg-source>
          <target>{two}Zwei.</mrk> {one}Eins.</mrk></target></trans-unit>"""
    content = xliff_1([('<g>Go</g><x ctype="lb"/>on<!-- note -->', "Weiter")], more)
    expected = [("Go on", "Weiter"), ("One.", "Eins."), ("Two.", "Zwei.")]
    assert read(tmp_path, "a.xlf", content) == expected


def test_xliff_2_puts_placeholders_back(tmp_path):
    content = xliff_2(
        [('Hi <ph dataRef="d"/>', '<pc>Hallo</pc> <ph dataRef="d"/>')], '<data id="d">%s</data>'
    )
    assert read(tmp_path, "a.xlf", content) == [("Hi %s", "Hallo %s")]


def test_a_workbook_gives_the_sheets_that_have_a_header(tmp_path):
    content = workbook(
        a=[("en", "de"), (7, "sieben")], notes=PAIRS, b=[("de", "en"), ("ja", "yes")]
    )
    notes = Notes()
    assert read(tmp_path, "a.xlsx", content, notes=notes) == [("7", "sieben"), ("yes", "ja")]
    assert "left out the sheets without a header for en-de: notes" in notes.text


ARABIC_RULE = "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5"


@pytest.mark.parametrize(
    ("language", "header", "forms", "expected"),
    [
        (
            "ar",
            f"Plural-Forms: nplurals=6; plural={ARABIC_RULE};",
            6,
            [("cat", "1"), ("cats", "3")],
        ),
        ("ar", "", 6, [("cat", "1"), ("cats", "3")]),
        ("de", "Plural-Forms: nplurals=2; plural=n==1;", 2, [("cat", "1"), ("cats", "0")]),
        ("ja", "Plural-Forms: nplurals=1; plural=0;", 1, [("cats", "0")]),
    ],
)
def test_po_plurals_follow_the_rule(tmp_path, language, header, forms, expected):
    entry = 'msgid "cat"\nmsgid_plural "cats"\n'
    entry += "".join(f'msgstr[{form}] "{form}"\n' for form in range(forms))
    assert read(tmp_path, "a.po", po([], language, header) + entry, f"en-{language}") == expected


def test_a_po_file_names_its_charset_and_credits_are_no_pair(tmp_path):
    pairs = [("translator-credits", "Das Team"), ("Size", "Größe")]
    content = po(pairs, header="Content-Type: text/plain; charset=ISO-8859-1\n")
    assert read(tmp_path, "a.po", content.encode("latin-1")) == [("Size", "Größe")]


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
        ("a.parquet", b"PAR1", "cannot be read as Parquet"),
        ("a.json", '[{"en": "A", "de": "B"},\n', "line 2: this is not one JSON array"),
        ("a.json", '[{"en": "A", "de": ["B"]}]', "record 1: de must be a string"),
        ("a.xlf", xliff_1([("A", "")]), "no translated en-de units"),
        ("a.xml", "<resources/>", "XML of the kind <resources>"),
        ("a.txt", '<?xml version="1.0"?>\n\t<tmx/>', "is XML. Name it .xml"),
        ("a.tar.gz", b"", "is an archive"),
        ("a.srt", "1\n", "is a subtitle file"),
        ("a.sgm", "<seg>A</seg>", "one side of a WMT test set"),
        ("a.po", po([], header="Content-Type: text/plain; charset=nine"), "unknown charset nine"),
        ("a.xlsx", workbook(a=PAIRS, b=PAIRS), "several sheets: a, b"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(NmtError, match=message):
        read(tmp_path, name, content)


def read_two(folder, names, content, languages="en-de"):
    for name in names:
        (folder / name).write_text(content)
    both = ",".join(str(folder / name) for name in names)
    return [pair.source for pair in Corpus.find(both, Languages.parse(languages)).pairs()]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".srt", "1\n00:00:01,000 --> 00:00:02,000\nHello.\n", "a subtitle file"),
        (".json", '{\n"greeting": "Hello."\n}\n', "not plain text"),
        (".xml", '<?xml version="1.0"?>\n<resources/>\n', "<resources>"),
    ],
)
def test_markup_is_refused_as_one_of_two_files(tmp_path, suffix, content, message):
    with pytest.raises(NmtError, match=message):
        read_two(tmp_path, [f"en{suffix}", f"de{suffix}"], content)


@pytest.mark.parametrize("names", [("a.ts", "a.arb"), ("a.xml", "b.xml"), ("a.html", "b.html")])
def test_plain_lines_are_read_under_the_extension_of_another_format(tmp_path, names):
    assert read_two(tmp_path, names, "<b>A</b> b\nc\n", "ts-arb") == ["<b>A</b> b", "c"]


def test_one_indented_json_object_is_refused_as_what_it_is(tmp_path):
    with pytest.raises(NmtError, match="a JSON object over several lines"):
        read(tmp_path, "a.json", json.dumps({"data": RECORDS}, indent=2))
