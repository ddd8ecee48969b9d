import shutil
import subprocess

import polib
import pytest

from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.po.document import PoDocument
from nmt_cli.errors import NmtError
from tests.documents.support import capitals, hostile, read, translated, write, writing

TEMPLATE = r"""# A template.
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: frob 1\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. The name is a path.
#: main.c:12
#, c-format
msgid "Cannot open \"%s\" (%'d%% of %<PRIu64> read).\n"
msgstr ""

msgctxt ""
"menu"
msgid ""
"Save "
"_As…"
msgstr ""

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#, python-brace-format
msgid "Hello, <b>{name}</b>"
msgstr ""

msgid "translator-credits"
msgstr ""

#~ msgid "Gone"
#~ msgstr ""
"""


def entry_of(source, translator, languages="en-de"):
    return polib.pofile(
        translated(PoDocument, f'msgid "{source}"\nmsgstr ""', translator, languages)
    )[0]


def test_empty_entries_are_filled_and_marked_fuzzy():
    catalogue = polib.pofile(translated(PoDocument, TEMPLATE, capitals))
    assert catalogue.metadata["Language"] == "de"
    assert catalogue.metadata["Plural-Forms"] == "nplurals=2; plural=(n != 1);"
    assert catalogue.metadata["Project-Id-Version"] == "frob 1"
    assert not catalogue.metadata_is_fuzzy
    assert [entry.msgstr or entry.msgstr_plural for entry in catalogue] == [
        'CANNOT OPEN "%s" (%\'d%% OF %<PRIu64> READ).\n',
        "SAVE _AS…",
        {0: "ONE FILE", 1: "%d FILES"},
        "HELLO, <b>{name}</b>",
        {},
        {},
    ]
    assert [entry.fuzzy for entry in catalogue] == [True] * 4 + [False] * 2


def test_translated_entries_and_all_other_lines_stay():
    done = translated(PoDocument, TEMPLATE.replace("\n", "\r\n"), capitals)
    assert translated(PoDocument, done, writing("other")) == done
    kept = [line for line in TEMPLATE.splitlines()[9:] if not line.startswith(("msgstr", "#,"))]
    assert [line for line in done.split("\r\n")[9:-1] if line in kept] == kept


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("pl", ["One file", "%d files", "%d files"]),
        ("ru", ["%d files"] * 3),
        ("ar", ["%d files", "One file", *["%d files"] * 4]),
        ("ja", ["%d files"]),
    ],
)
def test_every_plural_form_is_filled(language, forms):
    catalogue = polib.pofile(translated(PoDocument, TEMPLATE, languages=f"en-{language}"))
    assert list(catalogue[2].msgstr_plural.values()) == forms
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_a_translated_form_stays_beside_an_empty_one():
    text = 'msgid "a cat"\nmsgid_plural "cats"\nmsgstr[0] "Katze"\nmsgstr[1] ""\n'
    assert polib.pofile(translated(PoDocument, text, capitals))[0].msgstr_plural == {
        0: "Katze",
        1: "CATS",
    }


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("language", ["de", "fr", "ru", "ar", "ja"])
def test_msgfmt_accepts_hostile_translations(language):
    for seed in range(8):
        content = translated(PoDocument, TEMPLATE, hostile(seed), f"en-{language}")
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", "/dev/null", "-"]
        result = subprocess.run(command, input=content.encode(), capture_output=True)
        assert result.returncode == 0, result.stderr


def test_hostile_text_leaves_the_entries():
    def shape(text):
        return [
            (e.msgctxt, e.msgid, e.occurrences, len(e.msgstr_plural)) for e in polib.pofile(text)
        ]

    for seed in range(40):
        assert shape(translated(PoDocument, TEMPLATE, hostile(seed))) == shape(TEMPLATE)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("_Save", "Jetzt speichern", "Jetzt _speichern"),
        ("&Open", "Öffnen", "Ö&ffnen"),
        ("E&xit", "R&D Ende", "&R&&D Ende"),
        ("_Save…", "保存…", "保存(_S)…"),
        ("Ask R&D", "Frag R&D", "Frag R&D"),
        ("Bad user_name", "Falscher user_name", "Falscher user_name"),
        ("<b>Bold</b>", "R&D <Hund>", "<b>R&amp;D &lt;Hund&gt;</b>"),
    ],
)
def test_accelerators_survive_and_text_stays_text(source, translation, expected):
    assert entry_of(source, writing(translation)).msgstr == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"caf\303\251 \x6fpen", "CAFÉ OPEN"),
        (r"\aa \033[1mbold\033[0m word", r"\007A \033[1mBOLD\033[0m WORD"),
        (r"not \\101 but \\\141", r"NOT \\101 BUT \\A"),
    ],
)
def test_numeric_escapes_are_characters_and_control_codes_stay(source, expected):
    result = translated(PoDocument, f'msgid "{source}"\nmsgstr ""', capitals)
    assert result.endswith(f'msgid "{source}"\nmsgstr "{expected}"\n')


def test_a_warning_is_a_comment_and_a_place_is_a_line():
    document = read(PoDocument, TEMPLATE)
    assert [unit.place for unit in document.units[:3]] == ["line 13", "line 18", "line 24 (form 0)"]
    catalogue = polib.pofile(write(document, warnings=("check it",)).decode())
    assert [entry.tcomment for entry in catalogue[:4]] == ["nmt: check it"] * 4


def test_the_headers_charset_and_language_are_read():
    text = TEMPLATE.replace("CHARSET", "ISO-8859-1").replace("Language: ", "Language: pt_BR")
    content = text.replace("…", "é").encode("latin-1")
    assert PoDocument.named_languages(InputFile("a.po", content)) == ("", "pt_BR")
    catalogue = polib.pofile(translated(PoDocument, content, capitals, "en-pt").decode())
    assert (catalogue.metadata["Language"], catalogue[1].msgstr) == ("pt_BR", "SAVE _ASÉ")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('msgid "a"\nmsgstr "b', 2),
        ('msgid "a"\nmsgstr ""\n\nmsgid "b"\n', 4),
        ("\nHello.\n", 2),
        ('msgid "a"\nmsgstr ""\n\nmsgid "\\344"\nmsgstr ""', 4),
    ],
)
def test_a_broken_catalogue_is_refused_with_its_line(text, line):
    with pytest.raises(NmtError, match=f"line {line}: "):
        read(PoDocument, text)
