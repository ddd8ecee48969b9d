"""Translation memories (TMX) and term bases (TBX), whose entries each hold several languages."""

from collections.abc import Iterator

from nmt_cli.data.formats.inline import inline_text
from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.documents.xml import XML_LANG, Element, local_name, stream_elements
from nmt_cli.errors import NmtError
from nmt_cli.text.labels import best_sides

_MAX_LANGUAGES_SHOWN = 20
_REJECTED = ("deprecated", "superseded", "notrecommended", "forbidden", "obsolete")


def read_tmx(reading: Reading) -> Iterator[SentencePair]:
    for line, *variants in _entries(reading, ("tu",), ("tuv",), "translation units"):
        source, target = ("".join(map(inline_text, each.findall("{*}seg"))) for each in variants)
        yield SentencePair(line, source, target)


def read_tbx(reading: Reading) -> Iterator[SentencePair]:
    """Each of a concept's source terms is paired with its best target term."""
    entries = _entries(reading, ("termEntry", "conceptEntry"), ("langSet", "langSec"), "terms")
    for line, sources, targets in entries:
        usable = [term for term in targets.iter("{*}term") if not _has_status(term, *_REJECTED)]
        preferred = [term for term in usable if _has_status(term, "preferred")]
        if usable:
            target = inline_text((preferred or usable)[0])
            for source in sources.iter("{*}term"):
                yield SentencePair(line, inline_text(source), target)


def _has_status(term: Element, *statuses: str) -> bool:
    """A status stands in a note beside the term, such as deprecatedTerm-admn-sts."""
    notes = [note for note in term.itersiblings() if local_name(note) != "descrip"]
    return any((note.text or "").strip().lower().startswith(statuses) for note in notes)


def _entries(
    reading: Reading, entry_names: tuple[str, ...], variant_names: tuple[str, ...], what: str
) -> Iterator[tuple[int, Element, Element]]:
    """The line, the source and the target of each entry that has both languages."""
    others: dict[str, None] = {}
    has_pairs = False
    for entry in stream_elements(reading.path, *entry_names):
        variants = [child for child in entry if local_name(child) in variant_names]
        tags = [variant.get(XML_LANG) or variant.get("lang", "") for variant in variants]
        if choices := best_sides(tags, reading.languages):
            has_pairs = True
            source, target = choices[0]
            yield entry.sourceline, variants[source], variants[target]
        elif len(others) < _MAX_LANGUAGES_SHOWN:
            others |= dict.fromkeys(tags)
    if not has_pairs:
        found = f" Its languages are {', '.join(others)}." if others else ""
        raise NmtError(f"{reading.path} has no {reading.languages} {what}.{found}")
