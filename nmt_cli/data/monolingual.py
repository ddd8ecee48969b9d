"""From text in one language to its sentences, each once and in a random order."""

import os
import sqlite3
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from pathlib import Path

import regex

from nmt_cli.callbacks import Reporter
from nmt_cli.data.formats.choice import reader_for
from nmt_cli.data.formats.delimited import read_delimited
from nmt_cli.data.identification import is_plainly_in
from nmt_cli.documents.opening import format_suffix
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import standard_code
from nmt_cli.text.lines import is_blank, normalize, read_lines, write_lines
from nmt_cli.text.sentences import Splitter
from nmt_cli.text.spans import read_plain_text

_SAMPLE_LINES = 200  # at the start of a file, which are looked at before the rest is read
_LONGEST_SENTENCE = 1000  # characters; anything longer would be too long to train on
_LINES_PER_REPORT = 20_000
_TABLES = (".csv", ".tsv")
_NO_PART_OF_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_ENDS_A_SENTENCE = regex.compile(r"\p{STerm}\P{L}*$")


@dataclass(frozen=True)
class MonolingualText:
    path: Path
    language: str
    encoding: str = "utf-8"

    @staticmethod
    def find(name: str, language: str, encoding: str = "utf-8") -> "MonolingualText":
        # The shell leaves the ~ in de=~/text alone.
        path = Path(os.path.expanduser(name))  # noqa: PTH111
        if not path.exists() or path.is_dir():
            raise NmtError(f"There is no file {path}. --mono takes a file of plain text.")
        if not _is_plain_text(path, language):
            raise NmtError(
                f"--mono takes plain text, and by its name {path} is not.\n"
                "Save its text as .txt, with a sentence or a paragraph on each line."
            )
        return MonolingualText(path, language, encoding)

    def lines(self, other: str, reporter: Reporter) -> Iterator[str]:
        """Checks the first few lines before it yields any. They are to become `other`."""
        all_lines = read_lines(self.path, self.encoding, refuse_cr=True)
        lines = (line for line in all_lines if not is_blank(line))
        head = list(islice(lines, _SAMPLE_LINES))
        if not head:
            raise NmtError(f"{self.path} holds no text.")
        if standard_code(other) != standard_code(self.language) and is_plainly_in(head, other):
            reporter.warn(f"{self.path} is given as {self.language}, but it looks like {other}.")
        if _is_hard_wrapped(head, self.language):
            reporter.warn(
                f"{self.path}: lines seem to end in the middle of sentences, so the model would "
                "learn from fragments. Put each sentence or paragraph on one line."
            )
        yield from head
        yield from lines


@dataclass
class SentenceCounts:
    kept: int = 0
    repeated: int = 0
    held_out: int = 0
    too_long: int = 0

    def describe(self) -> str:
        reasons = {
            "repeated": self.repeated,
            "held out for validation or the test": self.held_out,
            "too long": self.too_long,
        }
        left_out = [f"{count:,} {reason}" for reason, count in reasons.items() if count]
        kept = f"{self.kept:,} sentences"
        return f"{kept}, after leaving out {', '.join(left_out)}" if left_out else kept


def write_sentences(
    lines: Iterable[str], language: str, held_out: Iterable[str], output: Path, reporter: Reporter
) -> SentenceCounts:
    """Writes a sentence on each line. Any start of the output is a fair sample of the text.

    A table on disk drops the repeats and sorts by fingerprint, so memory stays the same.
    """
    counts, read = SentenceCounts(), 0
    barred = {
        _fingerprint(text) for line in held_out for text in (line, *_sentences(line, language))
    }
    with (
        tempfile.TemporaryDirectory(dir=output.parent) as folder,
        closing(sqlite3.connect(Path(folder, "sentences.sqlite"))) as table,
    ):
        try:
            table.execute("CREATE TABLE sentences (fingerprint INTEGER PRIMARY KEY, text TEXT)")
            for read, line in enumerate(lines, 1):
                for sentence in _sentences(line, language):
                    row = _fingerprint(sentence), sentence
                    if len(sentence) > _LONGEST_SENTENCE:
                        counts.too_long += 1
                    elif row[0] in barred:
                        counts.held_out += 1
                    elif table.execute(
                        "INSERT OR IGNORE INTO sentences VALUES (?, ?)", row
                    ).rowcount:
                        counts.kept += 1
                    else:
                        counts.repeated += 1
                if read % _LINES_PER_REPORT == 0:
                    reporter.progress("Reading", read, None)
            rows = table.execute("SELECT text FROM sentences ORDER BY fingerprint")
            write_lines(output, (text for (text,) in rows))
        except sqlite3.OperationalError as error:  # such as a full disk
            raise OSError(str(error)) from error
    reporter.progress("Reading", read, read)
    return counts


def _sentences(line: str, language: str) -> list[str]:
    """Splits as translation does, which also takes off bullets, and numbers before a tab."""
    segment = read_plain_text(line)
    extents = Splitter(segment, standard_code(language), fits=lambda _: True).sentences()
    return [normalize(segment.text[extent.start : extent.end]) for extent in extents]


def _fingerprint(sentence: str) -> int:
    """It ignores case, spaces and punctuation, so that no retyped test sentence slips through."""
    bare = _NO_PART_OF_A_WORD.sub("", unicodedata.normalize("NFKC", sentence).casefold())
    return int.from_bytes(blake2b(bare.encode(), digest_size=8).digest(), signed=True)


def _is_plain_text(path: Path, language: str) -> bool:
    suffix = format_suffix(path)
    if suffix[1:] == language.lower():  # Tsonga's code, ts, is an extension too.
        return True
    try:
        return suffix not in _TABLES and reader_for(path) is read_delimited
    except NmtError:
        return False


def _is_hard_wrapped(lines: list[str], language: str) -> bool:
    """Headlines and labels lack a full stop too, but no sentence ends within them."""
    unfinished = [line for line in lines if not _ENDS_A_SENTENCE.search(line)]
    with_inner_end = sum(len(_sentences(line, language)) > 1 for line in unfinished)
    return len(unfinished) > len(lines) / 2 and with_inner_end > len(unfinished) / 4
