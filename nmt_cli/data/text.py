"""Lines of text: reading them, writing them, and the one normalisation that they undergo."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any, Literal

from nmt_cli.errors import NmtError, describe
from nmt_cli.storage import new_file

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE_CHARACTERS = 1_000_000
STANDARD_STREAM = Path("-")

# Control characters, line and paragraph separators, and a byte order mark astray.
_SPACE_LIKE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]")
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u2060\ufeff]*")
# Bytes that did not decode; and NUL, which is how UTF-16 looks when it is read as anything else.
_UNDECODED = re.compile(r"[\x00\udc80-\udcff]")


def normalize(text: str) -> str:
    """Composed characters (NFC), with single spaces between words and none at the ends."""
    if not text.isprintable():
        text = _SPACE_LIKE.sub(" ", text)
    if "  " in text:
        text = " ".join(filter(None, text.split(" ")))
    return unicodedata.normalize("NFC", text.strip(" "))


def is_blank(text: str) -> bool:
    return _INVISIBLE.fullmatch(text) is not None


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file, a compressed file or a pipe, as they arrive. Only LF ends a line."""
    name, number = name_of(path), 0
    try:
        with _open(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 2):
                line = line.removesuffix("\n").removesuffix("\r").removeprefix("\ufeff")
                if not line.isprintable() and _UNDECODED.search(line):
                    raise UnicodeError
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise NmtError(
                        f"{name}, line {number:,}: over {MAX_LINE_CHARACTERS:,} characters.\n"
                        "Put each sentence or paragraph on a line of its own."
                    )
                yield line
    except UnicodeError:
        raise NmtError(
            f"{name}, line {number + 1:,}: this is not {encoding} text.\n"
            "Name the file's true encoding with --encoding: utf-8, cp1252 and utf-16 are common."
        ) from None
    except (OSError, EOFError, zlib.error, LZMAError) as error:
        if isinstance(error, OSError) and error.filename:
            raise NmtError(f"Cannot read {describe(error)}") from None
        raise NmtError(f"Cannot read {name} past line {number:,}: {error}.") from None


@contextmanager
def new_text_file(path: Path) -> Iterator[IO[str]]:
    """UTF-8 text that appears under `path` once it is whole; or standard output."""
    if path == STANDARD_STREAM:
        with _open(path, "wt", encoding="utf-8") as file:
            yield file
    else:
        with new_file(path) as draft, _open(draft, "wt", encoding="utf-8") as file:
            yield file


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with new_text_file(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def _open(path: Path, mode: Literal["rt", "wt"], **options: Any) -> IO[str]:
    if path == STANDARD_STREAM:
        return open(0 if mode == "rt" else 1, mode, newline="\n", closefd=False, **options)
    if path.suffix.lower() in COMPRESSED:
        from xopen import xopen

        return xopen(path, mode, newline="\n", threads=0, **options)
    return path.open(mode, newline="\n", **options)
