"""A catalogue's lines beside its entries, so that edits leave all else as it was written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.po.catalogue import PoEntry, declared_charset, parse_catalogue
from nmt_cli.documents.splicing import Edit, line_end_of, lines_with_ends, splice

_STRING_LINE = re.compile(r'\s*(?:msg\w+(?:\[\d+\])?\s*)?"((?:[^"\\]|\\.)*+)"\s*')
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_WITH_LINE_END = re.compile(r"[^\n]*\n|[^\n]+")


class PoText:
    def __init__(self, file: InputFile) -> None:
        if file.encoding == "utf-8":
            file = replace(file, encoding=declared_charset(file.content, file.name))
        self._file, self._text = file, file.text()
        self._line_end = line_end_of(self._text)
        written = lines_with_ends(self._text)
        self._starts = list(accumulate(map(len, written), initial=0))
        self._lines = [line.strip() for line in written]
        self._check_lines()
        self.catalogue = parse_catalogue(self._lines, file.name, file.encoding)

    def line_of(self, entry: PoEntry) -> int:
        """Returns the number of the line with its msgid."""
        return self._find("msgid", max(entry.linenum - 1, 0)) + 1

    def fill(
        self, entry: PoEntry, forms: Sequence[str], is_fuzzy: bool, comments: Sequence[str]
    ) -> list[Edit]:
        msgid = self.line_of(entry) - 1
        keywords = [f"msgstr[{n}]" for n in range(len(forms))] if entry.msgid_plural else ["msgstr"]
        lines = [line for pair in zip(keywords, forms, strict=True) for line in _field(*pair)]
        edits = [self._replace(*self._msgstr_lines(msgid), lines)]
        first = self._first_line(msgid)
        edits.append(self._replace(first, first, [f"# {comment}" for comment in comments]))
        if is_fuzzy != ("fuzzy" in entry.flags):
            edits += self._set_fuzzy(first, is_fuzzy)
        return edits

    def set_header(self, fields: Mapping[str, str]) -> list[Edit]:
        """Sets these fields and keeps the others. The header is then no longer fuzzy."""
        from polib import unescape

        new = {name.lower(): f"{name}: {value}\n" for name, value in fields.items()}
        msgid = self._header_line()
        if msgid is None:
            return [self._replace(0, 0, ['msgid ""', *_field("msgstr", "".join(new.values())), ""])]
        start, end = self._msgstr_lines(msgid)
        strings = filter(None, map(_STRING_LINE.fullmatch, self._lines[start:end]))
        header = unescape("".join(string[1] for string in strings))
        kept = [
            new.pop(line.partition(":")[0].strip().lower(), line + "\n")
            for line in header.split("\n")
            if line
        ]
        edits = self._set_fuzzy(self._first_line(msgid), False)
        if (changed := "".join([*kept, *new.values()])) != header:
            edits.append(self._replace(start, end, _field("msgstr", changed)))
        return edits

    def write(self, edits: Iterable[Edit]) -> bytes:
        """gettext rejects a byte order mark."""
        return splice(self._text, edits).encode()

    def _check_lines(self) -> None:
        """polib would take a string without its closing quote, and a msgid without a msgstr."""
        unanswered = 0
        for number, line in enumerate(self._lines, start=1):
            if line and not line.startswith("#") and not _STRING_LINE.fullmatch(line):
                raise self._file.error(number, "this is not PO syntax. msgfmt --check says more.")
            if line.startswith("msgstr"):
                unanswered = 0
            elif line.startswith("msgid") and not unanswered:
                unanswered = number
        if unanswered:
            raise self._file.error(unanswered, 'this msgid has no msgstr. Add msgstr "".')

    def _find(self, keyword: str, start: int) -> int:
        return next(n for n in range(start, len(self._lines)) if self._lines[n].startswith(keyword))

    def _header_line(self) -> int | None:
        has_context = False
        for number, line in enumerate(self._lines):
            if line.startswith(("msgctxt", "msgstr")):
                has_context = line.startswith("msgctxt")
            is_empty = line.split() == ["msgid", '""']
            if is_empty and not has_context and self._lines[number + 1].startswith("msgstr"):
                return number
        return None

    def _first_line(self, msgid: int) -> int:
        """Goes back over the entry's context and comments."""
        first = place = msgid
        while place and self._lines[place - 1].startswith('"'):
            place -= 1
        if place and self._lines[place - 1].startswith("msgctxt"):
            first = place - 1
        while first and re.match("#(?!~)", self._lines[first - 1]):
            first -= 1
        return first

    def _msgstr_lines(self, msgid: int) -> tuple[int, int]:
        start = end = self._find("msgstr", msgid)
        for number in range(start, len(self._lines)):
            if self._lines[number].startswith(("msgstr", '"')):
                end = number + 1
            elif self._lines[number]:
                break
        return start, end

    def _set_fuzzy(self, first: int, is_fuzzy: bool) -> list[Edit]:
        """Flags follow all comments but those with the previous msgid."""
        place = first
        while re.match("#(?![,|])", self._lines[place]):
            place += 1
        has_flags = self._lines[place].startswith("#,")
        old = [flag.strip() for flag in self._lines[place][2:].split(",")] if has_flags else []
        others = [flag for flag in old if flag and flag != "fuzzy"]
        flags = ["fuzzy", *others] if is_fuzzy else others
        if flags == old:
            return []
        lines = [f"#, {', '.join(flags)}"] if flags else []
        return [self._replace(place, place + 1 if has_flags else place, lines)]

    def _replace(self, start: int, end: int, lines: Sequence[str]) -> Edit:
        text = "".join(line + self._line_end for line in lines)
        return Edit(self._starts[start], self._starts[end], text)


def _field(keyword: str, text: str) -> list[str]:
    """As gettext does, this starts a new line after each \\n."""
    strings = [_quoted(line) for line in _WITH_LINE_END.findall(text)]
    if len(strings) == 1:
        return [f"{keyword} {strings[0]}"]
    return [f'{keyword} ""', *strings]


def _quoted(text: str) -> str:
    from polib import escape

    escaped = _CONTROL.sub(lambda control: f"\\{ord(control[0]):03o}", escape(text))
    return f'"{escaped}"'
