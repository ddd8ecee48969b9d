"""Markdown: CommonMark with tables, strike-through, task boxes, footnotes and front matter."""

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from markdown_it.token import Token

from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.html.reader import HtmlReader
from nmt_cli.documents.html.segments import markup_of, segment_of
from nmt_cli.documents.html.tokens import tokenize
from nmt_cli.documents.input_file import MAX_NESTING, InputFile
from nmt_cli.documents.markdown.front_matter import count_front_matter_lines, read_front_matter
from nmt_cli.documents.markdown.inline import inline_tokens
from nmt_cli.documents.markdown.parser import parse_blocks
from nmt_cli.documents.markdown.writing import InlineWriter
from nmt_cli.documents.passages import Markup, passage, source_of, translation_of, units_of
from nmt_cli.documents.splicing import line_end_of, lines_with_ends
from nmt_cli.documents.wrapping import width_of
from nmt_cli.text.languages import Languages

# Programs read these at a paragraph's ends: a task box, the kind of an alert or an admonition,
# the end of one, and a heading's id.
_LEAD = re.compile(r"\[[ xX]\]\s+|\[![A-Za-z]+\]\s*|(?::::+|!!!) ?\w*\s*")
_TAIL = re.compile(r"(?:\n:::+|\s\{[#:][^{}]*\})\Z")


class _Block(NamedTuple):
    """The place of a block's content in the file, and the content with its passages."""

    start: int
    end: int
    markup: Markup
    line_end: str  # It includes the signs of the quotations and lists around the block.
    bar: str  # It is how "|" is written there.


class MarkdownDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._text = file.text()
        self._lines = lines_with_ends(self._text)
        self._line_starts = [0, *accumulate(map(len, self._lines))]
        self._line_end = line_end_of(self._text)
        self._html = HtmlReader(file, languages)
        self._blocks: list[_Block] = []

        lines = [line.rstrip("\r\n") for line in self._lines]
        count = count_front_matter_lines("\n".join(lines))
        self._front_matter = read_front_matter(file, self._lines[:count])
        self._body_start = self._done = self._line_starts[count]
        tokens, self._references = parse_blocks("\n" * count + "\n".join(lines[count:]))
        for number, token in enumerate(tokens):
            if token.map and token.level > MAX_NESTING:
                raise file.too_deep(token.map[0] + 1)
            if token.type in ("inline", "html_block") and token.content.strip():
                self._read(token, tokens[number - 1])
        for markup in (self._front_matter, *(block.markup for block in self._blocks)):
            self.units += units_of(markup)

    def _read(self, token: Token, opening: Token) -> None:
        assert token.map
        first, content = token.map[0], token.content.strip(" \t\n")
        is_cell = token.type == "inline" and opening.type in ("th_open", "td_open")
        if token.type == "inline" and (lead := _LEAD.match(content)):
            first, content = first + lead[0].count("\n"), content[lead.end() :]
        if not content:
            return
        if is_cell:
            source = content.replace("|", "\\|")
            start = self._text.index(source, max(self._done, self._line_starts[first]))
            end, line_end = start + len(source), ""
        else:
            start, end, line_end = self._locate(content.split("\n"), first)
        self._done = end

        if token.type == "html_block":
            markup = self._html.blocks(tokenize(content, first + 1))
        else:
            is_after_bar = is_cell and "|" in self._text[self._line_starts[first] : start]
            starts_line = not (is_after_bar or opening.markup.startswith("#"))
            markup = self._inline(content, first + 1, starts_line)
        bar = "\\|" if is_cell else "|"
        if opening.type == "heading_open" and opening.markup == "-" and "|" not in content:
            bar = "&#124;"  # With any other bar, the underlined heading would be read as a table.
        self._blocks.append(_Block(start, end, markup, line_end, bar))

    def _locate(self, lines: list[str], first: int) -> tuple[int, int, str]:
        """The parser gives a block's lines. On each, the content comes after all other signs."""
        last = first + len(lines) - 1
        start = self._line_starts[first] + self._lines[first].rindex(lines[0].strip(" \t"))
        words = lines[-1].lstrip(" \t")
        column = self._lines[last].rindex(words)
        signs = self._lines[last][:column].removesuffix(lines[-1].removesuffix(words))
        return start, self._line_starts[last] + column + len(words), self._line_end + signs

    def _inline(self, content: str, line: int, starts_line: bool) -> Markup:
        tail = _TAIL.search(content)
        words = content[: tail.start()] if tail else content
        tokens = self._html.paragraph(inline_tokens(words, line, self._references))
        write = InlineWriter(self._references, starts_line, width_of(_soft_lines(words)))
        original = markup_of(tokens)
        return [*passage(segment_of(tokens), line, original, write), content[len(words) :]]

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        pieces, done = [translation_of(self._front_matter, targets)], self._body_start
        for block in self._blocks:
            text = translation_of(block.markup, targets)
            if text != source_of(block.markup):
                text = text.replace("|", block.bar).replace("\n", block.line_end)
                pieces += [self._text[done : block.start], text]
                done = block.end
        return self.file.encode("".join(pieces) + self._text[done:])


def _soft_lines(content: str) -> list[str]:
    """A paragraph whose lines all end in hard breaks was not wrapped."""
    lines = content.split("\n")
    is_wrapped = any(not line.endswith(("  ", "\\")) for line in lines[:-1])
    return lines if is_wrapped else []
