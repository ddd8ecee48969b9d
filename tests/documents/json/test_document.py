import json
from itertools import permutations

import pytest

from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.json.document import JsonDocument
from nmt_cli.errors import NmtError
from tests.documents.support import capitals, hostile, read, translated, writing

STRINGS = r"""{
	"title" : "Caf\u00e9 \"One\"",
	"menu": {"items": ["Open", {"label": "Close"}, 1.50, null, ""], "size": 1e3},
	"welcome": "Hello, {{name}}! See $t(menu.help) and <1>help</1>.",
	"file_one": "{{count}} file",
	"file_other": "{{count}} files",
	"gender_other": "Other"
}
"""
ARB = """{
  "@@locale": "en",
  "files": "{n, plural, one{One file} other{{n} files}}",
  "@files": {"description": "In the list", "placeholders": {"n": {"type": "int"}}}
}"""


def shape(value):
    if isinstance(value, dict):
        return [(key, shape(member)) for key, member in value.items()]
    if isinstance(value, list):
        return list(map(shape, value))
    return str if isinstance(value, str) else value


def test_only_values_change():
    assert translated(JsonDocument, STRINGS) == STRINGS
    assert translated(JsonDocument, STRINGS, capitals).splitlines()[1:4] == [
        '\t"title" : "CAFÉ \\"ONE\\"",',
        '\t"menu": {"items": ["OPEN", {"label": "CLOSE"}, 1.50, null, ""], "size": 1e3},',
        '\t"welcome": "HELLO, {{name}}! SEE $t(menu.help) AND <1>HELP</1>.",',
    ]
    places = [unit.place for unit in read(JsonDocument, STRINGS).units]
    assert "key menu.items.1.label" in places


def test_arb_keeps_its_metadata_and_gets_the_new_locale():
    assert JsonDocument.named_languages(InputFile("a.arb", ARB.encode())) == ("en", "")
    assert json.loads(translated(JsonDocument, ARB, capitals, "en-pt-BR")) == {
        **json.loads(ARB),
        "@@locale": "pt_BR",
        "files": "{n, plural, one{{n} FILES} many{{n} FILES} other{{n} FILES}}",
    }


@pytest.mark.parametrize(
    ("language", "suffixes"), [("pl", "one few many other"), ("ja", "other"), ("de", "one other")]
)
def test_plural_keys_are_those_of_the_target(language, suffixes):
    result = json.loads(translated(JsonDocument, STRINGS, languages=f"en-{language}"))
    assert [key[5:] for key in result if key.startswith("file_")] == suffixes.split()
    nested = '{"cats": {"other": "cats", "one": "a cat"}}'
    result = json.loads(translated(JsonDocument, nested, languages=f"en-{language}"))
    assert set(result["cats"]) == set(suffixes.split())


def test_surplus_forms_go_in_any_order_of_the_keys():
    for keys in permutations(["cat_one", "cat_other", "dog_one", "dog_other"]):
        text = json.dumps(dict.fromkeys(keys, "some"))
        result = json.loads(translated(JsonDocument, text, languages="en-ja"))
        assert list(result) == [key for key in keys if key.endswith("other")]


def test_notes_for_the_translator_stay():
    text = '{"hi": {"message": "Hi $USER$", "description": "A greeting"}}'
    assert translated(JsonDocument, text, capitals) == text.replace("Hi", "HI")


def test_text_is_escaped_only_where_a_string_has_markup():
    result = translated(JsonDocument, '["a", "<b>a</b>"]', writing("R&D <Hund>"))
    assert json.loads(result) == ["R&D <Hund>", "<b>R&amp;D &lt;Hund&gt;</b>"]


@pytest.mark.parametrize("text", [STRINGS, ARB])
def test_hostile_text_leaves_the_structure(text):
    for seed in range(40):
        result = translated(JsonDocument, text, hostile(seed))
        assert shape(json.loads(result)) == shape(json.loads(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": "b"\n"c": 1}', "line 3: this is not JSON"),
        ("", "line 1: this is not JSON"),
        ('\n["\\ud800"]', "line 2: .* surrogate"),
        ('\n{"' + "k" * 2001 + '": ["a"]}', "line 2: the key .* over 2,000"),
        ("[" * 100_000, "line 1: this is nested over 256"),
        (b'\n["\xe4"]', "line 2: this is not utf-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(text, message):
    with pytest.raises(NmtError, match=message):
        read(JsonDocument, text)


def test_the_deepest_nesting_is_read():
    text = "[" * 256 + '"a"' + "]" * 256
    assert translated(JsonDocument, text, capitals) == text.upper()
