import json

import pytest

from nmt_cli.data.glossary_file import read_glossary
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from tests.data.formats.samples import po, tmx, tsv

TERMS = {"B2C": "Endkunden", "MP4": "MP4-Datei", "CO2": "Kohlendioxid"}


def concept(sources, targets):
    return (
        f'<conceptEntry><langSec xml:lang="en">{sources}</langSec>'
        f'<langSec xml:lang="de">{targets}</langSec></conceptEntry>'
    )


def term(text, status="admitted"):
    return f"<termSec><term>{text}</term><termNote>{status}Term-admn-sts</termNote></termSec>"


FILES = {
    "notes.tsv": tsv(zip(TERMS, TERMS.values(), ["always", "a format", "a gas"], strict=True)),
    "ids.tsv": tsv((f"T{n}", *pair) for n, pair in enumerate(TERMS.items())),
    "a.json": json.dumps([{"de": de, "en": en} for en, de in TERMS.items()]),
    "a.tmx": tmx(TERMS.items()),
    "a.po": po(TERMS.items()),
    "a.tbx": "<tbx>{}</tbx>".format(
        concept(term("B2C"), term("Verbraucher", "deprecated") + term("Endkunden"))
        + concept(term("MP4"), term("Film") + term("MP4-Datei", "preferred"))
        + concept(term("CO2"), term("Kohlendioxid"))
        + concept(term("CO2"), term("Kohlensäure"))
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_terms(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    assert read_glossary(tmp_path / name, Languages("en", "de")) == TERMS


def test_json_without_keys_for_the_languages_is_refused_for_that(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(TERMS))
    with pytest.raises(NmtError, match="no keys that name en-de"):
        read_glossary(tmp_path / "a.json", Languages("en", "de"))
