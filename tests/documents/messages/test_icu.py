import itertools

import pytest
from babel import Locale
from pyicumessageformat import Parser

from nmt_cli.documents.messages.icu import IcuMessage
from nmt_cli.text.languages import Languages
from tests.documents.support import capitals, hostile, identity, writing

FILES = "{n, plural, one{# file} other{# files}}"
MESSAGES = [
    f"You have {FILES} in {{folder}}.",
    "{who, select, she {She} other {They}} saw {n, plural, =0 {no one} one {a cat} other {# cats}}",
    "{n, plural, one{# cat} other{# cats}} and {m, plural, one{# dog} other{# dogs}}, #1",
    "{n, plural, offset:1 =1{{who}} other{{who} and # more {m, plural, one{cat} other{cats}}}}",
    "It''s '{quoted}' and '#' in {n, plural, one{'#'# <b>cat</b>} other{# <a id=\"{m}\">cats</a>}}",
]


def translate(text, translator=identity, languages="en-de"):
    message = IcuMessage(text, Languages.parse(languages))
    return message.write([translator(branch.segment) for branch in message.branches])


def sentences(text, languages="en-de"):
    return [each.segment.text for each in IcuMessage(text, Languages.parse(languages)).branches]


def render(nodes, values, count=None):
    """Formats a message as ICU does for English or German."""
    text = ""
    for node in nodes:
        if isinstance(node, str):
            text += node
        elif "options" not in node:
            text += str(count if node.get("hash") else values[node["name"]])
        elif node["type"] == "select":
            options = node["options"]
            text += render(options.get(values[node["name"]], options["other"]), values)
        else:
            options, value = node["options"], values[node["name"]]
            rest = value - node["offset"]
            chosen = options.get(f"={value}") or options.get(Locale("en").plural_form(rest))
            text += render(chosen or options["other"], values, rest)
    return text


def structure(nodes):
    return [
        (node["name"], {key: structure(own) for key, own in node.get("options", {}).items()})
        for node in nodes
        if not isinstance(node, str)
    ]


def test_each_branch_is_a_whole_sentence():
    assert sentences(MESSAGES[0]) == [
        "You have # file in {folder}.",
        "You have # files in {folder}.",
    ]
    assert sentences(MESSAGES[1])[:3] == ["She saw no one", "She saw a cat", "She saw # cats"]


@pytest.mark.parametrize("text", MESSAGES)
def test_an_unchanged_message_formats_as_before(text):
    before, after = Parser().parse(text), Parser().parse(translate(text))
    for n, m, who in itertools.product(range(4), range(3), ["she", "Kim"]):
        values = {"n": n, "m": m, "who": who, "folder": "Inbox"}
        assert render(after, values) == render(before, values)


@pytest.mark.parametrize("text", MESSAGES)
def test_hostile_text_leaves_the_structure(text):
    expected = structure(Parser().parse(translate(text)))
    for seed in range(60):
        assert structure(Parser().parse(translate(text, hostile(seed)))) == expected


def test_syntax_from_the_model_is_shown_as_text():
    nodes = Parser().parse(translate(FILES, writing("{a} #")))
    assert render(nodes, {"n": 2}) == "2 {a} #"


def test_an_apostrophe_before_an_argument_quotes_nothing():
    assert translate("Open{name}", writing("d'")) == "d’{name}"
    assert translate("It''s{name}", writing("d'")) == "d''{name}"
    assert translate("{name}'s 'file'") == "{name}'s 'file'"


@pytest.mark.parametrize(
    ("language", "selectors"),
    [("pl", "one few many other"), ("ar", "zero one two few many other"), ("ja", "other")],
)
def test_plurals_get_the_targets_categories(language, selectors):
    [node] = Parser().parse(translate(FILES, capitals, f"en-{language}"))
    assert list(node["options"]) == selectors.split()
    assert node["options"]["other"][1] == " FILES"


def test_a_singular_without_its_count_does_not_serve_for_21():
    text = "{n, plural, one{a file} other{# files}}"
    assert sentences(text, "en-ru")[0] == "# files"
    assert sentences(text, "en-pl")[0] == "a file"


def test_each_form_shows_the_model_a_count_that_takes_it():
    for language in ("de", "pl", "ar", "fr"):
        for segment, [selector], *_ in IcuMessage(FILES, Languages("en", language)).branches:
            if (example := segment.spans[0].example) is not None:
                assert Locale(language).plural_form(example) == selector
    branches = IcuMessage(FILES, Languages("en", "pl")).branches
    assert [each.segment.spans[0].example for each in branches] == [1, 22, 21, None]
    assert [bool(each.warnings) for each in branches] == [False, True, True, False]


def test_exact_counts_and_flutters_zero_stay():
    text = "{n, plural, zero{none} =1{one} other{more}}"
    assert translate(text) == "{n, plural, =1{one} zero{none} other{more}}"


def test_many_choices_in_a_row_do_not_multiply():
    assert len(sentences(" and ".join([FILES] * 30))) == 30 * 2 + 29


@pytest.mark.parametrize(
    "text",
    [
        "{n, plural, one{a}}",
        "{n, plural, one{a} one{b} other{c}}",
        "{n, plural, offset:- other{c}}",
        "{n, plural, one{a} other{" * 20 + "b" + "}}" * 20,
    ],
)
def test_broken_and_huge_messages_are_refused(text):
    with pytest.raises(SyntaxError):
        IcuMessage(text, Languages("en", "ar"))
