import pytest

from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages, parse_directions


@pytest.mark.parametrize("pair", [("en", "de"), ("en", "zh-CN"), ("pt-BR", "en"), ("EN", "DE")])
def test_language_pairs(pair):
    assert Languages.parse("-".join(pair)) == pair


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("en-de, pt-BR-en", [("en", "de"), ("pt-BR", "en")]),
        (["en-de", "de-en"], [("en", "de"), ("de", "en")]),
        ([("en", "de"), ("de", "en")], [("en", "de"), ("de", "en")]),
        (["en-de"], [("en", "de")]),
        (("en-US", "de-DE"), [("en-US", "de-DE")]),
    ],
)
def test_directions(given, expected):
    assert list(parse_directions(given)) == expected


@pytest.mark.parametrize("given", [5, None, [], ("en", 5), "en-de,", "en-de,en-de", "en-de,DE-en"])
@pytest.mark.parametrize("parse", [Languages.parse, parse_directions])
def test_what_names_no_direction_is_refused(parse, given):
    with pytest.raises(NmtError):
        parse(given)
