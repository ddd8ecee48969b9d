"""From the name of a corpus to its sentence pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from nmt_cli.data.languages import Languages
from nmt_cli.data.text import COMPRESSED, read_lines
from nmt_cli.errors import NmtError


class Pair(NamedTuple):
    line: int
    source: str
    target: str


@dataclass(frozen=True)
class Corpus:
    name: str
    files: tuple[Path, ...]
    encoding: str

    @staticmethod
    def find(name: str, languages: Languages, encoding: str = "utf-8") -> "Corpus":
        """`name` is a prefix that the languages complete, or two paths joined by a comma."""
        sides = [f"{name.removesuffix('.')}.{language}" for language in languages]
        if "," in name and not any(map(_existing, sides)):
            sides = [side.strip() for side in name.split(",")]
        files = tuple(filter(None, map(_existing, sides)))
        if len(files) != 2 or len(sides) != 2:
            if "," not in name and _existing(name):
                sides = [f"other side to {name}"]
            missing = " or ".join(side for side in sides if not _existing(side)) or name
            raise NmtError(
                f"There is no {missing}.\nName a corpus by its prefix (data/train for "
                f"data/train.{languages.source} and data/train.{languages.target}), "
                "or by two paths joined by a comma."
            )
        return Corpus(name, files, encoding)

    def doubt(self, languages: Languages) -> str | None:
        """Why the two files may not be the source and the target."""
        source, target = self.files
        if source == target:
            return f"{source} is both the source and the target."
        if f".{languages.target}" in source.suffixes and f".{languages.source}" in target.suffixes:
            return f"{source} is read as {languages.source}: the source's file comes first."
        return None

    def __iter__(self) -> Iterator[Pair]:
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
        if paired == 1 and source and "\r" in source:
            raise NmtError(
                f"{self.files[0]} ends its lines with CR alone. Save it with LF or CRLF line ends."
            )


def _existing(name: str) -> Path | None:
    candidates = (Path(name + suffix).expanduser() for suffix in ("", *COMPRESSED))
    return next((path for path in candidates if path.exists() and not path.is_dir()), None)
