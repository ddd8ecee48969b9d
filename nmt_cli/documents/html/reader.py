"""Which text and attributes of HTML are translated, in a page or within Markdown."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from html import escape
from itertools import groupby

from nmt_cli.documents.html.elements import OpenElements
from nmt_cli.documents.html.segments import THINGS, folded, markup_of, segment_of
from nmt_cli.documents.html.tokens import (
    SPACES,
    Token,
    Type,
    attributes_in,
)
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.passages import Markup, Parts, passage, source_of
from nmt_cli.documents.wrapping import width_of, wrapped
from nmt_cli.text.languages import Languages, base_language
from nmt_cli.text.segment import Segment

_SEEN_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label")
_INDENTED_LINE_END = re.compile(r"(?:\r\n|\r|\n)[ \t]*")
_DECLARED_ENCODING = re.compile(r"""\b(charset|encoding)(\s*=\s*["']?)(?!utf-8\b)[\w.:-]+""", re.I)
_RIGHT_TO_LEFT_SCRIPTS = ("Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa")


class HtmlReader:
    """Reads the HTML of one file. In Markdown it comes in pieces, which share their elements."""

    def __init__(self, file: InputFile, languages: Languages) -> None:
        self._elements = OpenElements(file, languages.source)
        self._target = languages.target.replace("_", "-")

    def blocks(self, tokens: Iterable[Token]) -> Markup:
        """Makes a passage of each stretch of text and inline tags."""
        markup: Markup = []
        for is_break, group in groupby(self._folded(tokens), key=lambda t: t.type is Type.BREAK):
            run = list(group)
            markup += markup_of(run) if is_break else _with_passage(run)
        return markup

    def paragraph(self, tokens: Iterable[Token]) -> list[Token]:
        """Folds the tokens of a paragraph, whose end closes all that it has opened."""
        with self._elements.within_paragraph():
            return self._folded(tokens)

    def _folded(self, tokens: Iterable[Token]) -> list[Token]:
        """Returns the tokens folded, with a passage for each attribute that a reader sees."""
        tokens = list(tokens)
        for token in tokens:
            is_translated = self._elements.read(token)
            if token.name == "meta" or source_of(token.markup).startswith("<?xml "):
                token.markup = [_in_utf8(token)]
            elif is_translated and (token.attributes or token.name == "html"):
                token.markup = self._tag(token)
        return folded(tokens)

    def _tag(self, tag: Token) -> Markup:
        source = source_of(tag.markup)
        settings = {"lang": self._target, "xml:lang": self._target}
        if tag.name in ("html", "body"):
            settings["dir"] = _direction_of(self._target)
        markup: Markup = []
        done = 0
        for attribute in attributes_in(source):
            name, value = attribute["name"].lower(), attribute["value"]
            if value and (name in settings or name in _seen_attributes(tag)):
                quote = "'" if value.startswith("'") else '"'
                markup.append(source[done : attribute.start("value")])
                done = attribute.end()
                if name in settings:
                    markup.append(quote + settings[name] + quote)
                else:
                    text = Segment(re.sub(f"[{SPACES}]+", " ", tag.attributes.get(name, "")))
                    markup += passage(text, tag.line, [value], partial(_quoted, quote))
        rest = source[done:]
        if tag.name == "html":
            added = [f' {n}="{settings[n]}"' for n in ("lang", "dir") if n not in tag.attributes]
            rest = rest.removesuffix(">") + "".join(added) + ">"
        return [*markup, rest]


def _seen_attributes(tag: Token) -> Iterator[str]:
    if tag.name not in ("link", "style"):  # There a title names a set of styles.
        yield from _SEEN_ATTRIBUTES
    if tag.name in ("option", "optgroup"):
        yield "label"
    # The value of a button with a name is sent with its form, so a program may read it.
    is_button = tag.attributes.get("type", "").lower() in ("button", "submit", "reset")
    if tag.name == "input" and is_button and "name" not in tag.attributes:
        yield "value"


def _in_utf8(token: Token) -> str:
    """The translation is written in UTF-8, so a declaration must say that."""
    source = source_of(token.markup)
    if "name" in token.attributes or "property" in token.attributes:
        return source
    return _DECLARED_ENCODING.sub(r"\1\2utf-8", source)


def _direction_of(language: str) -> str:
    from babel.core import get_global

    subtags = language.split("-")
    if not any(len(subtag) == 4 for subtag in subtags[1:]):  # It names no script.
        subtags = get_global("likely_subtags").get(base_language(language), "").split("_")
    return "rtl" if any(subtag in _RIGHT_TO_LEFT_SCRIPTS for subtag in subtags) else "ltr"


def _with_passage(run: list[Token]) -> Markup:
    """Leaves out of the passage the white space and the tags around all its words."""
    start, end, present = 0, len(run), set(run)

    def is_outside(token: Token) -> bool:
        if token.type is Type.TEXT:
            return not token.text.strip(SPACES)
        if token.type is Type.PLACEHOLDER:
            return token.name in THINGS  # An icon or a field beside a label is no word of it.
        return token.partner not in present

    while start < end:
        if is_outside(run[start]):
            start += 1
        elif is_outside(run[end - 1]):
            end -= 1
        elif run[start].partner is run[end - 1]:
            start, end = start + 1, end - 1
        else:
            break
    if start == end:
        return markup_of(run)
    inner = run[start:end]
    original = markup_of(inner)
    write = partial(_wrapped_as, source_of(original))
    return [
        *markup_of(run[:start]),
        *passage(segment_of(inner), inner[0].line, original, write),
        *markup_of(run[end:]),
    ]


def _wrapped_as(source: str, parts: Parts) -> str:
    # XHTML lacks this entity, so it is written only where the source has it.
    no_break_space = "&nbsp;" if "&nbsp;" in source else "\xa0"
    escaped = [
        escape(part, quote=False).replace("\xa0", no_break_space) if isinstance(part, str) else part
        for part in parts
    ]
    line_ends = _INDENTED_LINE_END.findall(source) or [""]
    return wrapped(escaped, width_of(_INDENTED_LINE_END.split(source)), line_ends[-1])


def _quoted(quote: str, parts: Parts) -> str:
    text = escape("".join(map(str, parts)), quote=False)
    return quote + text.replace(quote, escape(quote)) + quote
