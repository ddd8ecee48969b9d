"""What every reader of a corpus is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages


class SentencePair(NamedTuple):
    line: int  # In a format without lines, this is the number of the row or record.
    source: str
    target: str


class Columns(NamedTuple):
    """The value of `--columns`. Each is a name, or a number that counts from 1."""

    source: str
    target: str

    @staticmethod
    def parse(given: str | Sequence[str | int]) -> "Columns":
        parts = given.split(",") if isinstance(given, str) else given
        names = [str(part).strip() for part in parts] if isinstance(parts, Sequence) else []
        if len(names) != 2 or names[0] == names[1] or "" in names or "0" in names:
            raise NmtError(
                f"{given!r} does not name two columns. Give the source's and the target's, "
                "by name or by number from 1: english,german or 3,4."
            )
        return Columns(*names)

    def __str__(self) -> str:
        return f"{self.source},{self.target}"


@dataclass(frozen=True)
class Reading:
    """One file that holds both sides, and how the user wants it read."""

    path: Path
    languages: Languages
    encoding: str = "utf-8"
    columns: Columns | None = None
    # One `--columns` serves all the tables of a command, so it may be meant for another.
    shares_columns: bool = False
    is_glossary: bool = False
    reporter: Reporter = SILENT
