"""XLIFF 1 and 2 as a corpus: the units that have been translated."""

from collections.abc import Iterator

from nmt_cli.data.formats.inline import inline_text
from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.documents.xliff.units import UNTRANSLATED_STATES, XliffUnit, xliff_units
from nmt_cli.documents.xml import XML_LANG, Element, parse_xml
from nmt_cli.errors import NmtError
from nmt_cli.text.labels import best_sides
from nmt_cli.text.lines import is_blank


def read_xliff(reading: Reading) -> Iterator[SentencePair]:
    languages = reading.languages
    others: dict[str, None] = {}
    has_pairs = False
    for unit in xliff_units(parse_xml(reading.path)):
        if unit.target is None or not unit.is_translatable:
            continue
        if unit.target.get("state") in UNTRANSLATED_STATES or unit.is_unreviewed_machine_output:
            continue
        tags = [
            unit.source_language or languages.source,
            unit.target_language or unit.target.get(XML_LANG) or languages.target,
        ]
        choices = best_sides(tags, languages)
        if not choices:
            others["-".join(tags)] = None
            continue
        source, target = choices[0]
        for texts in _segments(unit):
            if not is_blank(texts[1]):
                has_pairs = True
                yield SentencePair(unit.element.sourceline, texts[source], texts[target])
    if not has_pairs:
        found = f" Its languages are {', '.join(others)}." if others else ""
        raise NmtError(f"{reading.path} has no translated {languages} units.{found}")


def _segments(unit: XliffUnit) -> list[tuple[str, str]]:
    """XLIFF 1 may cut a unit into sentences, which it numbers alike on both sides."""
    segmented = unit.element.find("{*}seg-source")
    if segmented is not None:
        sources, targets = _marked(segmented), _marked(unit.target)
        if targets and targets.keys() <= sources.keys():
            return [(sources[number], targets[number]) for number in sources if number in targets]
    return [(inline_text(unit.source), inline_text(unit.target))]


def _marked(element: Element) -> dict[str, str]:
    marks = element.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid"): inline_text(mark) for mark in marks}
