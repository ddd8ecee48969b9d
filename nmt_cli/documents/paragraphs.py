"""Hard-wrapped plain text. A paragraph's lines are joined, translated, and wrapped again."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from statistics import median_high
from typing import NamedTuple

from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.passages import keeps_its_source, on_one_line
from nmt_cli.documents.splicing import Edit, line_end_of, splice
from nmt_cli.text.languages import Languages
from nmt_cli.text.spans import read_plain_text
from nmt_cli.text.words import has_letter

# The margin holds the indentation, and the signs with which mail is quoted.
_LINE = re.compile(r"(?P<margin>[ \t>]*)(?P<text>[^\r\n]*)(?:\r\n|\r|\n|\Z)")
_BULLET = re.compile(r"(?:[-*+•]|\(?(?:\d{1,2}|[a-z])\)|\d{1,2}\.)[ \t]+")
# A line that fills less than this share of the width, with the next word, was ended on purpose.
_FULL_SHARE = 0.7
_LEAST_WIDTH = 30


class _Line(NamedTuple):
    number: int
    start: int  # This is where its text starts in the file.
    margin: str
    text: str

    @property
    def width(self) -> int:
        return len(self.margin) + len(unicodedata.normalize("NFC", self.text))

    @property
    def bullet(self) -> str:
        bullet = _BULLET.match(self.text)
        return bullet[0] if bullet else ""


class ParagraphsDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._text = file.text()
        self._lines: dict[Unit, list[_Line]] = {}
        for block in _blocks(self._text):
            for lines in _paragraphs(block):
                text = " ".join(line.text for line in lines).removeprefix(lines[0].bullet)
                place = f"line {lines[0].number}"
                self.units.append(Unit(read_plain_text(text), place, guess_placeholders=False))
                self._lines[self.units[-1]] = lines

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        widths = [_width(lines) for lines in self._lines.values() if len(lines) > 1]
        usual_width = median_high(widths) if widths else 0
        line_end = line_end_of(self._text)
        edits = []
        for unit, lines in self._lines.items():
            target = targets[unit].segment
            if not keeps_its_source(unit.segment, target):
                first, last = lines[0], lines[-1]
                text = line_end.join(_wrapped(target.text, lines, usual_width))
                edits.append(
                    Edit(first.start + len(first.bullet), last.start + len(last.text), text)
                )
        return self.file.encode(splice(self._text, edits))


def _blocks(text: str) -> Iterator[list[_Line]]:
    """A blank line, or one that is only a rule, ends a block."""
    block: list[_Line] = []
    for number, match in enumerate(_LINE.finditer(text), 1):
        line = _Line(number, match.start("text"), match["margin"], match["text"].rstrip())
        is_last_word = bool(block) and re.search(r"\d", line.text) is not None
        if has_letter(line.text) or is_last_word:
            block.append(line)
        elif block:
            yield block
            block = []
    if block:
        yield block


def _paragraphs(block: list[_Line]) -> list[list[_Line]]:
    width = _width(block)
    paragraphs = [block[:1]]
    for line in block[1:]:
        if _goes_on(paragraphs[-1], line, width):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _goes_on(paragraph: list[_Line], line: _Line, width: int) -> bool:
    first, last = paragraph[0], paragraph[-1]
    if line.margin.count(">") != last.margin.count(">"):
        return False
    if len(paragraph) > 1 and line.margin != last.margin:
        return False
    is_full = last.width + 1 + len(line.text.split()[0]) > _FULL_SHARE * width
    if line.bullet:
        # Within running text, a dash or a number may come to stand first by chance.
        is_running = is_full and not first.bullet and line.margin == last.margin
        return is_running and not last.text.endswith((":", ".", "!", "?"))
    return is_full or line.text[0].islower()


def _width(lines: list[_Line]) -> int:
    """A long address may stick out, so a line of one word does not count."""
    return max([_LEAST_WIDTH, *(line.width for line in lines if " " in line.text)])


def _wrapped(text: str, lines: list[_Line], usual_width: int) -> list[str]:
    """The first line comes without its margin and its bullet, which stay in the file."""
    first, text = lines[0], on_one_line(text).strip()
    if not usual_width:
        return [text]
    before = first.margin + first.bullet
    margin = lines[1].margin if len(lines) > 1 else first.margin + " " * len(first.bullet)
    wrapped = textwrap.wrap(
        text,
        max(_width(lines), usual_width),
        initial_indent=before,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.removeprefix(before) for line in wrapped[:1]] + wrapped[1:]
