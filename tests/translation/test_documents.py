import gzip
import json
from pathlib import Path

import polib
import pytest

from nmt_cli import NmtError, Translator
from nmt_cli.documents import input_file
from nmt_cli.text.languages import Languages
from nmt_cli.translation.any_file import direction_for
from nmt_cli.translation.searching import Searcher
from nmt_cli.vocabulary.directions import Direction, Directions
from tests.support import STORED

MODEL = STORED / "model"
DOG, CAT = "The dog sees the cat.", "The cat sleeps."
XLIFF = """<xliff version="1.2"><file source-language="en-GB" target-language="{}"><body>
<trans-unit id="a"><source>The dog sleeps.</source></trans-unit></body></file></xliff>"""


@pytest.fixture
def searched(nmt, monkeypatch):
    """The sentences that the model is asked for. The test runs in an empty folder."""
    texts, search = [], Searcher.search

    def search_watched(self, sentences, *given, **options):
        if not options.get("whole_beam"):
            texts.extend(sentence.text for sentence in sentences)
        return search(self, sentences, *given, **options)

    monkeypatch.setattr(Searcher, "search", search_watched)
    return texts


def save(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def test_the_memory_comes_first_and_repeats_are_translated_once(translator, searched):
    save("en.json", {"a": DOG, "b": CAT, "c": DOG, "d": "42", "e": f"<b>{CAT}</b>"})
    summary = translator.translate_file("en.json", "de.json", memory={CAT: "Miau"})
    assert searched == [DOG]
    [dog] = translator.translate([DOG])
    expected = {"a": dog, "b": "Miau", "c": dog, "d": "42", "e": "<b>Miau</b>"}
    assert json.loads(Path("de.json").read_text()) == expected
    assert (summary.from_memory, summary.from_model, summary.repeated) == (2, 1, 1)


def test_corrections_outlive_a_release_by_their_keys(translator, searched):
    plural = "{n, plural, one{# cat} other{# cats}}"
    save("old.json", {"verb": "Open", "state": "Open", "n": plural, "changed": CAT})
    save("old.de.json", {"changed": "Miau", "state": "Offen", "verb": "Öffnen", "n": "{n} Katzen"})
    save("en.json", {"state": "Open", "verb": "Open", "n": plural, "changed": DOG, "moved": CAT})
    translator.translate_file("en.json", "de.json", memory="old.json,old.de.json")
    assert searched == [DOG]
    result = json.loads(Path("de.json").read_text())
    assert [result[key] for key in ("state", "verb", "n", "moved")] == [
        "Offen",
        "Öffnen",
        "{n} Katzen",
        "Miau",
    ]


def test_android_strings_are_matched_by_name(translator, searched):
    resources = '<resources><string name="a">{}</string></resources>'
    save("en.xml", resources.format("A <b>dog</b>"))
    save("old.xml", resources.format(r"Ein Hund\'s &amp; Co"))
    translator.translate_file("en.xml", "de.xml", memory="en.xml,old.xml")
    assert (searched, Path("de.xml").read_text()) == ([], Path("old.xml").read_text())


def test_an_earlier_catalogue_serves_with_its_contexts_and_accelerators(translator, searched):
    entries = 'msgctxt "verb"\nmsgid "_Open"\nmsgstr "{}"\n\nmsgid "_Open"\nmsgstr "{}"\n\n'
    save("old.po", entries.format("Öff_nen", "Offe_n") + f'#, fuzzy\nmsgid "{DOG}"\nmsgstr "?"\n')
    save("new.pot", entries.format("", "") + f'msgid "{DOG}"\nmsgstr ""\n')
    translator.translate_file("new.pot", "de.po", memory=[Path("old.po")])
    catalogue = polib.pofile("de.po")
    assert [entry.msgstr for entry in catalogue[:2]] == ["Öff_nen", "Offe_n"]
    assert ([entry.fuzzy for entry in catalogue], searched) == ([False, False, True], [DOG])


def test_the_models_unreviewed_targets_are_no_memory(translator, searched):
    save("en.xlf", XLIFF.format("de"))
    translator.translate_file("en.xlf", "de.xlf")
    with pytest.raises(NmtError, match="no translated en-de units"):
        translator.translate_file("en.xlf", "out", memory="de.xlf")
    save("de.xlf", Path("de.xlf").read_text().replace("needs-review-translation", "final"))
    assert translator.translate_file("en.xlf", "out", memory="de.xlf").from_memory == 1
    assert 'state="translated"' in Path("out").read_text()


def test_plain_lines_have_a_memory_and_the_first_one_counts(nmt, searched):
    save("first.tsv", f"{CAT}\tMiau\n")
    save("second.tsv", f"{CAT}\tSchnurr\nA bird.\tEin Vogel.\n")
    save("in", f"{CAT}\n{DOG}\nA bird.\n")
    memory = "--memory", "first.tsv", "--memory", "second.tsv"
    result = nmt("translate", MODEL, "-i", "in", "-o", "out", *memory)
    assert (Path("out").read_text().splitlines()[::2], searched) == (["Miau", "Ein Vogel."], [DOG])
    assert "3 lines into out: 2 from the memory, 1 from the model." in result.err


def test_icu_messages_in_plain_lines_are_translated_branch_by_branch(translator):
    line = "The {n, plural, one{dog sleeps} other{dogs sleep}}."
    one, other = translator.translate(["The dog sleeps.", "The dogs sleep."])
    expected = f"{{n, plural, one{{{one}}} other{{{other}}}}}"
    assert translator.translate([CAT, line, ""])[1:] == [expected, ""]
    [result] = translator.translate_in_detail([line], n_best=2, align=True)
    assert [each.text == expected for each in result.n_best] == [True, False]
    assert "ICU" in translator.translate_in_detail([line[:-3]])[0].warning


def test_the_end_lists_the_places_to_review(nmt):
    save("en.json", {"menu": {"broken": "{n, plural, one{a cat}}"}, "a": DOG})
    result = nmt("translate", MODEL, "-i", "en.json", "-o", "de.json.gz")
    assert "en.json, key menu.broken: its ICU plural" in result.err
    assert "0 from the memory, 1 from the model. 1 to review" in result.err
    assert list(json.loads(gzip.decompress(Path("de.json.gz").read_bytes()))) == ["menu", "a"]


@pytest.mark.parametrize(
    ("name", "options", "noun"),
    [
        ("a.JSON", [], "segment"),
        ("a.txt", ["--format", "json"], "segment"),
        ("a.json", ["--format", "text"], "line"),
        ("a.json", ["--raw"], "line"),
        ("a.json", ["--n-best", "2"], "line"),
        ("a.xml", [], "line"),
        ("a.csv", [], "line"),
        ("a.csv", ["--columns", "1,2"], "segment"),
    ],
)
def test_the_default_format(nmt, name, options, noun):
    save(name, f'"{DOG}"')
    assert f"Translated 1 {noun} " in nmt("translate", MODEL, "-i", name, "-o", "out", *options).err


@pytest.mark.parametrize("name", ["en.yml", "app.properties", "Localizable.strings", "a.csv"])
def test_a_format_without_a_parser_is_not_taken_for_lines_in_silence(nmt, name):
    save(name, DOG)
    command = ["translate", MODEL, "-i", name, "-o", "out"]
    assert f"{name} is translated line for line" in nmt(*command).err
    assert "line for line" not in nmt(*command, "--format", "text").err


@pytest.mark.parametrize(
    ("name", "content", "options", "status", "message"),
    [
        ("a.pdf", "", [], 1, "a PDF document"),
        ("a.pptx", "", [], 1, "PowerPoint"),
        ("a.json", '{\n"a" "b"}', [], 1, "a.json, line 2: this is not JSON"),
        ("a.xml", "<resources>\n<string></resources>", [], 1, "a.xml, line 2: "),
        ("a.xlf", XLIFF.format("fr"), [], 1, "into fr, and the model translates en-de"),
        ("a.json", "[]", ["--format", "json", "--align"], 2, "only --format text"),
        ("a.json", "[]", ["--columns", "1,2"], 2, "--columns is for CSV"),
        ("a.csv", "a", ["--columns", "1"], 2, "does not name two columns"),
        ("a.json", "[]", ["--memory", "out"], 1, "also the output"),
        ("a.srt", "", ["--memory", "a.srt,a.srt"], 1, "keys to match"),
    ],
)
def test_nothing_is_written_on_an_error(nmt, name, content, options, status, message):
    save(name, content)
    save("out", "before")
    result = nmt("translate", MODEL, "-i", name, "-o", "out", *options, status=status)
    assert message in result.err
    assert (Path("out").read_text(), len(list(Path().iterdir()))) == ("before", 2)


def test_a_packed_file_is_measured_unpacked(translator, tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_BYTES", 1000)
    (source := tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 2000 + b"[]"))
    with pytest.raises(NmtError, match="holds over"):
        translator.translate_file(source, tmp_path / "out")


def test_a_files_languages_pick_the_direction(tmp_path):
    pairs = [Languages(*pair.split("-")) for pair in ("en-de", "en-fr", "de-fr")]
    directions = Directions.of(map(Direction, pairs))
    assert direction_for(("en-US", "fr-CA"), "a", directions, None) == ("en", "fr")
    assert direction_for(("", "fr_FR"), "a", directions, None) == ("en", "fr")
    assert direction_for(("de", ""), "a", directions, None, usual=pairs[0]) == ("de", "fr")
    assert direction_for(("en", ""), "a", directions, pairs[1]) == ("en", "fr")
    with pytest.raises(NmtError, match="such as -l en-de"):
        direction_for(("en", ""), "a", directions, None)
    with pytest.raises(NmtError, match="into fr, which is not en-de"):
        direction_for(("en", "fr"), "a", directions, pairs[0])
    (source := tmp_path / "a.xlf").write_text(XLIFF.format("de-AT"))
    assert Translator.load(MODEL).translate_file(source, tmp_path / "b").languages == ("en", "de")


def test_raw_takes_any_file_for_lines_of_text(nmt):
    Path("notes.doc").write_text("The dog sees a ball.\n", encoding="utf-8")
    found = nmt("translate", STORED / "model", "-i", "notes.doc", "--raw")
    assert found.out == "Der Hund sieht einen Ball.\n"
