"""A Word paragraph as a segment, and its translation as runs.

Most of a paragraph's text has one look, which needs no tag. Each stretch that looks otherwise,
and each link, is a pair of tags, and so follows its words.
"""

import re
from collections import Counter
from copy import deepcopy
from itertools import groupby
from typing import NamedTuple

from nmt_cli.documents.docx_runs import Container, Kept, Piece, Text, contents_of, pieces_of
from nmt_cli.documents.xml import Element
from nmt_cli.text.segment import Segment, SegmentBuilder

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_NOT_IN_XML = re.compile("[\x00-\x08\x0a-\x1f\ud800-\udfff\ufffe\uffff]")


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
        for look, group in groupby(_with_even_spaces(pieces), key=_look_of):
            stretch = list(group)
            if look is None:
                for piece in stretch:
                    self._add_other(piece)
                continue
            texts = [piece for piece in stretch if isinstance(piece, Text)]
            if look != usual.look:
                self._builder.open_tag(data=_Scope([], None, texts[0].properties))
            self._builder.add_text("".join(piece.text for piece in texts))
            if look != usual.look:
                self._builder.close_tag(data=_Scope([]))

    def _add_other(self, piece: Piece) -> None:
        assert not isinstance(piece, Text)
        if isinstance(piece, Kept):
            self._builder.add_span(piece.kind, data=_Scope(piece.elements))
            return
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
                holder.append(self._run(part, properties))
                continue
            holder.extend(part.data.elements)
            if part.closes:
                scopes.pop()
            elif part.opens:
                if part.data.holder is not None:
                    holder = part.data.holder
                    _empty(holder)
                scopes.append((holder, part.data.properties))

    def _run(self, text: str, properties: Element | None) -> Element:
        namespace = self._element.tag.removesuffix("p")
        run = self._element.makeelement(namespace + "r")
        if properties is not None:
            run.append(deepcopy(properties))
        content = run.makeelement(namespace + "t", {_XML_SPACE: "preserve"})
        content.text = _NOT_IN_XML.sub(" ", text)
        run.append(content)
        return run


def _empty(holder: Element) -> None:
    for child in contents_of(holder):
        holder.remove(child)


def _look_of(piece: Piece) -> object:
    return piece.look if isinstance(piece, Text) else None


def _usual(pieces: list[Piece]) -> Text:
    """Returns text with the look of most of these pieces, but plain text wherever there is any.

    Words that a translation adds between the tags take this look.
    """
    texts = [piece for piece in pieces if isinstance(piece, Text)]
    lengths: Counter[object] = Counter()
    for text in texts:
        lengths[text.look] += len(text.text.strip())
    plain = Text("", None, ())
    return max(
        texts, key=lambda t: (not t.look and lengths[()] > 0, lengths[t.look]), default=plain
    )


def _with_even_spaces(pieces: list[Piece]) -> list[Piece]:
    """Gives a space between two words of one look that look too, so that they are one stretch."""
    result = list(pieces)
    for place in range(1, len(pieces) - 1):
        before, piece, after = result[place - 1 : place + 2]
        is_space = isinstance(piece, Text) and piece.text == " "
        if is_space and isinstance(before, Text) and before.look == _look_of(after):
            result[place] = before._replace(text=" ")
    return result
