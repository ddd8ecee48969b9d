"""The outputs and references that are scored, and the checks that they belong together."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

from nmt_cli.callbacks import Reporter
from nmt_cli.data.formats.wmt import is_wmt, wmt_outputs, wmt_references
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import is_blank, name_of, read_lines


class Lines(Protocol):
    """Lines that can be counted, and read from the start any number of times."""

    def __iter__(self) -> Iterator[str]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Text:
    name: str
    lines: Lines


def read_text(path: Path, encoding: str = "utf-8") -> Text:
    return Text(name_of(path), _LinesOnDisk(read_lines(path, encoding)))


def read_outputs(path: Path, encoding: str, language: str | None) -> list[Text]:
    """Reads a file of plain lines, or each system's output in one of WMT's files."""
    if is_wmt(path):
        return _named_in(path, wmt_outputs(path, encoding, language))
    return [read_text(path, encoding)]


def read_references(path: Path, encoding: str, language: str | None) -> list[Text]:
    """Reads a file of plain lines, or each translator's reference in one of WMT's files."""
    if is_wmt(path):
        return _named_in(path, wmt_references(path, encoding, language))
    return [read_text(path, encoding)]


def _named_in(path: Path, versions: dict[str, list[str]]) -> list[Text]:
    return [
        Text(f"{path} ({name})" if len(versions) > 1 else str(path), lines)
        for name, lines in versions.items()
    ]


class _LinesOnDisk:
    """Keeps a long text out of memory, even one that came through a pipe. It has one reader."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._file = tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count = 0
        for line in lines:
            self._file.write(line + "\n")
            self._count += 1

    def __iter__(self) -> Iterator[str]:
        self._file.seek(0)
        return (line.removesuffix("\n") for line in self._file)

    def __len__(self) -> int:
        return self._count


def check_lengths(texts: Sequence[Text]) -> None:
    first = texts[0]
    for text in texts:
        if len(text.lines) != len(first.lines):
            raise NmtError(
                f"{text.name} has {len(text.lines):,} lines but {first.name} has "
                f"{len(first.lines):,}.\n{_advice_on_lengths(text, first)}"
            )
    if len(first.lines) == 0:
        raise NmtError(f"{first.name} is empty, so there is nothing to score.")


def _advice_on_lengths(*texts: Text) -> str:
    shorter, longer = sorted(texts, key=lambda text: len(text.lines))
    if len(shorter.lines) == 1 and any("\r" in line for line in shorter.lines):
        return f"{shorter.name} ends its lines with CR alone. Save it with LF or CRLF line ends."
    surplus = islice(longer.lines, len(shorter.lines), None)
    if all(map(is_blank, surplus)):
        return f"{longer.name} ends in blank lines. Remove them, if they stand for nothing."
    return "Each line must match the same line of the reference."


def warn_of_doubts(outputs: Sequence[Text], references: Sequence[Text], reporter: Reporter) -> None:
    """Names what would make a score mislead."""
    for text in [*outputs, *references]:
        if sum(map(_looks_tokenized, text.lines)) > len(text.lines) / 4:
            reporter.warn(
                f"{text.name} looks tokenised. Scores compare with others' only on plain text."
            )
    for reference in references:
        if blank := sum(map(is_blank, reference.lines)):
            reporter.warn(
                f"{reference.name} is blank in {blank:,} of its {len(reference.lines):,} lines. "
                "Nothing can match a blank reference, so the scores may be too low."
            )


def looks_unspaced(text: Text) -> bool:
    """Tells whether much of the text's start is Han characters or kana."""
    sample = "".join(islice(text.lines, 100))
    return sum("\u3040" <= character <= "\u9fff" for character in sample) > len(sample) / 3


def _looks_tokenized(line: str) -> bool:
    return line.rstrip().endswith(" .") or "@@ " in line or "▁" in line
