"""From the name of a corpus to its sentence pairs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from pathlib import Path

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.data.diagnosis import signs_of_tokenisation
from nmt_cli.data.formats.choice import has_columns, reader_for, side_lines
from nmt_cli.data.formats.reading import Columns, Reading, SentencePair
from nmt_cli.data.identification import is_plainly
from nmt_cli.documents.opening import format_suffix
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import COMPRESSED, is_blank, normalize, refuse_cr_line_ends

_SAMPLE_PAIRS = 200  # at the start of a corpus, which are looked at before the rest is read
_SHOWN_CHARACTERS = 80


@dataclass(frozen=True)
class Corpus:
    name: str
    files: tuple[Path, ...]  # one for each side, or one for both
    languages: Languages  # in the order in which the corpus has them
    encoding: str = "utf-8"
    columns: Columns | None = None
    shares_columns: bool = False
    is_reversed: bool = False  # It serves the opposite direction, so `pairs` exchanges the sides.

    @staticmethod
    def find(name: str, languages: Languages, encoding: str = "utf-8") -> "Corpus":
        """`name` is a file, a prefix that the languages complete, or two paths and a comma."""
        sides = _with_prefix(name, languages)
        if not is_prefix(name, languages):
            if both := _existing(name):
                return Corpus(name, (both,), languages, encoding)
            if "," in name and not any(map(_existing, sides)):
                sides = [side.strip() for side in name.split(",")]
        files = tuple(filter(None, map(_existing, sides)))
        if len(files) != 2 or len(sides) != 2:
            missing = [side for side in sides if not _existing(side)]
            if not files and "," not in name:
                missing.insert(0, name)
            raise NmtError(
                f"There is no {' or '.join(missing) or name}.\n{_how_to_name(languages)}"
            )
        return Corpus(name, files, languages, encoding)

    def is_table(self) -> bool:
        return len(self.files) == 1 and has_columns(self.files[0])

    def pairs(self, reporter: Reporter = SILENT) -> Iterator[SentencePair]:
        """Shows the first pair, and checks the first few, before it yields any."""
        pairs = self._side_by_side(reporter) if len(self.files) == 2 else self._in_one(reporter)
        head = list(islice(pairs, _SAMPLE_PAIRS))
        sample = [pair for pair in head if not is_blank(pair.source) and not is_blank(pair.target)]
        if sample:
            self._check_order(sample, reporter)
            reporter.note(f"{self.name} begins:\n{self._shown(sample[0])}")
            if sign := signs_of_tokenisation(sample):
                reporter.warn(f"{self.name}: {sign}")
        if self.is_reversed:
            for line, target, source in chain(head, pairs):
                yield SentencePair(line, source, target)
        else:
            yield from chain(head, pairs)

    def _shown(self, pair: SentencePair) -> str:
        lines = []
        for language, side in zip(self.languages, (pair.source, pair.target), strict=True):
            text = normalize(side)
            if len(text) > _SHOWN_CHARACTERS:
                text = text[:_SHOWN_CHARACTERS] + "..."
            lines.append(f"  {language}: {text}")
        return "\n".join(lines)

    def _check_order(self, sample: list[SentencePair], reporter: Reporter) -> None:
        source, target = self.languages
        fault = f"{self.name}: the sides look swapped, with {target} read as {source}."
        if len(self.files) == 2 and self._are_names_swapped():
            reporter.warn(f"{self.files[0]} is read as {source}: the source's file comes first.")
        elif is_plainly([p.target for p in sample], [p.source for p in sample], self.languages):
            if len(self.files) == 2:
                reporter.warn(f"{fault} The source's file comes first.")
            elif self.is_table() and not self.columns:
                raise NmtError(
                    f"{fault}\n{self._shown(sample[0])}\nSay which columns are {source} and "
                    f"{target} with --columns, such as --columns 2,1."
                )
            else:
                reporter.warn(fault)

    def _are_names_swapped(self) -> bool:
        first, second = self.files
        source, target = self.languages
        return f".{target}" in first.suffixes and f".{source}" in second.suffixes

    def _in_one(self, reporter: Reporter) -> Iterator[SentencePair]:
        [path] = self.files
        if format_suffix(path)[1:] in (language.lower() for language in self.languages):
            raise NmtError(f"{path} is only one side.\n{_how_to_name(self.languages)}")
        reading = Reading(
            path,
            self.languages,
            self.encoding,
            self.columns,
            self.shares_columns,
            reporter=reporter,
        )
        return reader_for(path)(reading)

    def _side_by_side(self, reporter: Reporter) -> Iterator[SentencePair]:
        if self.files[0] == self.files[1]:
            reporter.warn(f"{self.files[0]} is both the source and the target.")
        sides = zip_longest(*map(self._lines_of, self.files))
        paired, last_source = 0, ""
        for line, (source, target) in enumerate(sides, start=1):
            if source is not None and target is not None:
                yield SentencePair(line, source, target)
                paired, last_source = line, source
            elif (source or target or "").strip():  # Blank lines at one file's end shift nothing.
                longer = line + sum(1 for _ in sides)
                counts = (paired, longer) if source is None else (longer, paired)
                raise NmtError(
                    f"{self.files[0]} has {counts[0]:,} lines but {self.files[1]} has "
                    f"{counts[1]:,}.\nEach line of one must translate the same line of the other."
                )
        if paired == 1:
            refuse_cr_line_ends(self.files[0], last_source)

    def _lines_of(self, side: Path) -> Iterator[str]:
        return side_lines(side, self.languages, self.encoding)


def with_columns(corpora: Sequence[Corpus], columns: Columns | None) -> list[Corpus]:
    """Gives `--columns` to each table among a command's corpora."""
    if not columns:
        return list(corpora)
    tables = {corpus.files for corpus in corpora if corpus.is_table()}
    if not tables:
        raise NmtError("--columns is for tables, JSON and Parquet, and no corpus here is one.")
    return [
        replace(corpus, columns=columns, shares_columns=len(tables) > 1)
        if corpus.files in tables
        else corpus
        for corpus in corpora
    ]


def is_prefix(name: str, languages: Languages) -> bool:
    return all(map(_existing, _with_prefix(name, languages)))


def _with_prefix(name: str, languages: Languages) -> list[str]:
    return [f"{name.removesuffix('.')}.{language}" for language in languages]


def _how_to_name(languages: Languages) -> str:
    return (
        f"Name a corpus by its prefix (data/train for data/train.{languages.source} and "
        f"data/train.{languages.target}), by two paths joined by a comma, or by one file with both."
    )


def _existing(name: str) -> Path | None:
    for suffix in ("", *COMPRESSED):
        # Unlike Path.expanduser, this leaves the ~ of an unknown user alone, as the shell does.
        path = Path(os.path.expanduser(name + suffix))  # noqa: PTH111
        if path.exists() and not path.is_dir():
            return path
    return None
