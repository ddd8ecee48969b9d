"""Marked-up text as a list of what stays and what is translated. HTML and Markdown share it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from nmt_cli.documents.document import Target, Unit
from nmt_cli.text.lines import one_line
from nmt_cli.text.segment import Segment, Span

Parts = list[str | Span]


@dataclass(frozen=True, eq=False)
class Passage:
    """Text that a reader sees. The `data` of each of its spans is that span's `Markup`.

    So passages nest: an image's description is a passage within a sentence's placeholder.
    """

    unit: Unit
    original: "Markup"
    write: Callable[[Parts], str]  # It escapes the translation's text, and joins it to the spans.


Markup = list[str | Passage]


def passage(segment: Segment, line: int, original: Markup, write: Callable[[Parts], str]) -> Markup:
    """Returns the original as it is if it has no words to translate."""
    if not segment.has_words():
        return original
    return [Passage(Unit(segment, f"line {line}"), original, write)]


def units_of(markup: Markup) -> Iterator[Unit]:
    for piece in markup:
        if isinstance(piece, Passage):
            yield piece.unit
            yield from units_of(piece.original)


def source_of(markup: Markup) -> str:
    return "".join(p if isinstance(p, str) else source_of(p.original) for p in markup)


def translation_of(markup: Markup, targets: Mapping[Unit, Target]) -> str:
    return "".join(p if isinstance(p, str) else _translated(p, targets) for p in markup)


def _translated(passage: Passage, targets: Mapping[Unit, Target]) -> str:
    target = targets[passage.unit].segment
    if keeps_its_source(passage.unit.segment, target):
        return translation_of(passage.original, targets)
    parts: Parts = []
    for part in target.parts():
        if isinstance(part, str):
            parts.append(on_one_line(part))
        else:
            parts.append(replace(part, text=translation_of(part.data, targets)))
    return passage.write(parts)


def keeps_its_source(source: Segment, target: Segment) -> bool:
    """Tells whether the translation changes nothing, or is blank and would lose the text."""
    if not target.text.strip():
        return True
    return target.text == source.text and [s.source for s in target.spans] == list(source.spans)


def on_one_line(text: str) -> str:
    """A translation from the memory may hold line ends, and a blank line would end a block."""
    return one_line(text).replace("\t", " ")
