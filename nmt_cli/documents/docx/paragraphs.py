"""A Word paragraph as a segment, and its translation as runs.

Most of a paragraph's text has one look, which needs no tag. Each stretch that looks otherwise,
and each link, is a pair of tags, and so follows its words.
"""

from collections import Counter
from typing import NamedTuple

from nmt_cli.documents.docx.runs import (
    Container,
    Kept,
    Piece,
    Range,
    RunText,
    contents_of,
    pieces_of,
)
from nmt_cli.documents.docx.stretches import new_run, stretches
from nmt_cli.documents.xml import Element, without_forbidden
from nmt_cli.text.lines import one_line
from nmt_cli.text.segment import Segment, SegmentBuilder

_PLAIN = ()  # It is the look of a run without properties.


class _Scope(NamedTuple):
    """The `data` of a tag: what it writes, and the properties of the text after it."""

    elements: list[Element]
    holder: Element | None = None  # The runs after the tag go into this, if it is given.
    properties: Element | None = None


class Paragraph:
    def __init__(self, element: Element) -> None:
        self._element = element
        self._builder = SegmentBuilder()
        pieces = pieces_of(element)
        self._properties = _usual(pieces).properties
        self._add(pieces)
        self.segment = self._builder.build()

    def _add(self, pieces: list[Piece]) -> None:
        usual = _usual(pieces)
        for piece in stretches(pieces, self._element):
            if isinstance(piece, Kept):
                self._builder.add_span(piece.kind, data=_Scope(piece.elements))
            elif not isinstance(piece, RunText):
                self._add_pair(piece)
            elif piece.look == usual.look:
                self._builder.add_text(piece.text)
            else:
                self._builder.open_tag(data=_Scope([], None, piece.properties))
                self._builder.add_text(piece.text)
                self._builder.close_tag(data=_Scope([]))

    def _add_pair(self, piece: Container | Range) -> None:
        properties = _usual(piece.pieces).properties
        if isinstance(piece, Container):
            opening, closing = _Scope([piece.element], piece.holder, properties), _Scope([])
        else:
            opening, closing = _Scope(piece.before, None, properties), _Scope(piece.after)
        self._builder.open_tag(data=opening)
        self._add(piece.pieces)
        self._builder.close_tag(data=closing)

    def write(self, translation: Segment) -> None:
        """Elements are moved and never copied, so a text box within one can be written too."""
        _empty(self._element)
        scopes = [(self._element, self._properties)]
        for part in translation.parts():
            holder, properties = scopes[-1]
            if isinstance(part, str):
                holder.append(new_run(self._element, without_forbidden(one_line(part)), properties))
                continue
            holder.extend(part.data.elements)
            if part.closes:
                scopes.pop()
            elif part.opens:
                if part.data.holder is not None:
                    holder = part.data.holder
                    _empty(holder)
                scopes.append((holder, part.data.properties))


def _empty(holder: Element) -> None:
    for child in contents_of(holder):
        holder.remove(child)


def _usual(pieces: list[Piece]) -> RunText:
    """Returns text with the look of most of these pieces, but plain text wherever there is any.

    Words that a translation adds between the tags take this look.
    """
    texts = [piece for piece in pieces if isinstance(piece, RunText)]
    lengths: Counter[object] = Counter()
    for text in texts:
        lengths[text.look] += len(text.text.strip())
    if lengths[_PLAIN]:
        return next(text for text in texts if text.look == _PLAIN)
    return max(texts, key=lambda text: lengths[text.look], default=RunText("", None, _PLAIN))
