"""From the name of a corpus to its sentence pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from nmt_cli.data.formats.json_lines import read_json_lines
from nmt_cli.data.formats.po import read_po
from nmt_cli.data.formats.tables import read_csv, read_tsv
from nmt_cli.data.formats.tmx import read_tmx
from nmt_cli.errors import NmtError
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import COMPRESSED, Pair, read_lines, refuse_cr_line_ends

_READERS = {".tmx": read_tmx, ".po": read_po, ".csv": read_csv}
_READERS |= dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json_lines)
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".zip", ".docx", ".pdf", ".mo")


@dataclass(frozen=True)
class Corpus:
    name: str
    files: tuple[Path, ...]  # one for each side, or one for both
    languages: Languages
    encoding: str = "utf-8"

    @staticmethod
    def find(name: str, languages: Languages, encoding: str = "utf-8") -> "Corpus":
        """`name` is a file, a prefix that the languages complete, or two paths and a comma."""
        sides = [f"{name.removesuffix('.')}.{language}" for language in languages]
        if not all(map(_existing, sides)):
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

    def pairs(self, reporter: Reporter = SILENT) -> Iterator[Pair]:
        if len(self.files) == 2:
            return self._side_by_side(reporter)
        [path] = self.files
        kind = Path(path.stem if path.suffix.lower() in COMPRESSED else path).suffix.lower()
        if kind in _WORKBOOKS:
            raise NmtError(f"{path} is not a text file. Save or unpack it as CSV, TSV, TMX or PO.")
        if kind[1:] in map(str.lower, self.languages):
            raise NmtError(f"{path} is only one side.\n{_how_to_name(self.languages)}")
        return _READERS.get(kind, read_tsv)(path, self.languages, self.encoding, reporter)

    def _side_by_side(self, reporter: Reporter) -> Iterator[Pair]:
        if doubt := self._doubt():
            reporter.warn(doubt)
        sides = zip_longest(*(read_lines(file, self.encoding) for file in self.files))
        paired, source = 0, ""
        for line, (source, target) in enumerate(sides, start=1):
            if source is not None and target is not None:
                yield Pair(line, source, target)
                paired = line
            elif (source or target or "").strip():  # blank lines at one file's end shift nothing
                longer = line + sum(1 for _ in sides)
                counts = (paired, longer) if source is None else (longer, paired)
                raise NmtError(
                    f"{self.files[0]} has {counts[0]:,} lines but {self.files[1]} has "
                    f"{counts[1]:,}.\nEach line of one must translate the same line of the other."
                )
        if paired == 1 and source:
            refuse_cr_line_ends(self.files[0], source)

    def _doubt(self) -> str | None:
        """Why the two files may not be the source and the target."""
        (source, target), languages = self.files, self.languages
        if source == target:
            return f"{source} is both the source and the target."
        if f".{languages.target}" in source.suffixes and f".{languages.source}" in target.suffixes:
            return f"{source} is read as {languages.source}: the source's file comes first."
        return None


def _how_to_name(languages: Languages) -> str:
    return (
        f"Name a corpus by its prefix (data/train for data/train.{languages.source} and "
        f"data/train.{languages.target}), by two paths joined by a comma, or by one file with both."
    )


def _existing(name: str) -> Path | None:
    candidates = (Path(name + suffix).expanduser() for suffix in ("", *COMPRESSED))
    return next((path for path in candidates if path.exists() and not path.is_dir()), None)
