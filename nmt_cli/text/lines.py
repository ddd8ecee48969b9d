"""Lines of text: reading them, writing them, and the one normalisation that they undergo."""

import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any, Literal

from nmt_cli.errors import NmtError, describe
from nmt_cli.storage import descriptor_of, new_file

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
UNREADABLE: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, LZMAError)
with suppress(ImportError):  # a machine without zstd still reads all other files
    _zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    UNREADABLE += (_zstd.ZstdError,)
MAX_LINE_CHARACTERS = 1_000_000
STANDARD_STREAM = Path("-")
# For the regex module: the scripts without spaces between words, and a character of any other word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_CHARACTER = rf"[^\W{UNSPACED}]"

# Control characters, line and paragraph separators, and a byte order mark astray.
_SPACE_LIKE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]")
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u2060\ufeff]*")
# Bytes that did not decode; and NUL, which is how UTF-16 looks when it is read as anything else.
_UNDECODED = re.compile(r"[\x00\udc80-\udcff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def normalize(text: str) -> str:
    """Composed characters (NFC), with single spaces between words and none at the ends."""
    if not text.isprintable():
        text = _spaced(text)
    if "  " in text:
        text = " ".join(filter(None, text.split(" ")))
    return unicodedata.normalize("NFC", text.strip(" "))


def is_blank(text: str) -> bool:
    return _INVISIBLE.fullmatch(text) is not None


def one_line(text: str) -> str:
    """With a space for each character that some program takes for a line's end. Tabs stay."""
    return text if text.isprintable() else "\t".join(map(_spaced, text.split("\t")))


def _spaced(text: str) -> str:
    return _SPACE_LIKE.sub(" ", text)


def check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise NmtError(f"'{name}' is not an encoding. Try cp1252 or utf-16.") from None
    return name


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def read_lines(path: Path, encoding: str = "utf-8", refuse_cr: bool = False) -> Iterator[str]:
    """The lines of a file, a compressed file or a pipe, as they arrive. Only LF ends a line.

    With `refuse_cr`, text that has CR between its lines and no LF is refused, not read as one line.
    """
    name, number = name_of(path), 0
    try:
        with _open(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 2):
                is_all_one_line = number == 0 and not line.endswith("\n")
                if is_all_one_line and (refuse_cr or len(line) > MAX_LINE_CHARACTERS):
                    refuse_cr_line_ends(path, line.removesuffix("\r"))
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
            f"{name}, line {number + 1:,}: this is not {encoding} text, or it holds a NUL.\n"
            "Save it as UTF-8, or name the encoding of all the command's files with --encoding: "
            "cp1252 and utf-16 are common."
        ) from None
    except UNREADABLE as error:
        if isinstance(error, OSError) and error.filename:
            raise NmtError(f"Cannot read {describe(error)}") from None
        raise NmtError(f"Cannot read {name} past line {number:,}: {error}.") from None


def checked_lines(lines: Iterable[str], lines_before: int = 0) -> list[str]:
    """Text that a program hands over, held to the limits of text that is read."""
    if isinstance(lines, str | bytes) or not isinstance(lines, Iterable):
        raise NmtError("Give a list of strings, even for one text.")
    lines = list(lines)
    for number, line in enumerate(lines, lines_before + 1):
        if not isinstance(line, str):
            raise NmtError(f"Text {number:,} is a {type(line).__name__}, not a string.")
        if len(line) > MAX_LINE_CHARACTERS:
            raise NmtError(
                f"Text {number:,} has over {MAX_LINE_CHARACTERS:,} characters. Split it."
            )
        if not line.isprintable() and _SURROGATE.search(line):
            raise NmtError(f"Text {number:,} holds half of a surrogate pair. Remove it.")
    return lines


def refuse_cr_line_ends(path: Path, only_line: str) -> None:
    if "\r" in only_line:
        raise NmtError(
            f"{name_of(path)} ends its lines with CR alone. Save it with LF or CRLF line ends."
        )


@contextmanager
def new_text_file(path: Path) -> Iterator[IO[str]]:
    """UTF-8 text that appears under `path` once it is whole, or goes to a stream as it comes."""
    descriptor = 1 if path == STANDARD_STREAM else descriptor_of(path)
    if descriptor is not None:
        with open(descriptor, "w", encoding="utf-8", newline="\n", closefd=False) as file:
            yield file
    else:
        with new_file(path) as draft, _open(draft, "wt", encoding="utf-8") as file:
            yield file


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with new_text_file(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def _open(path: Path, mode: Literal["rt", "wt"], **options: Any) -> IO[str]:
    if path == STANDARD_STREAM:
        return open(0, mode, newline="\n", closefd=False, **options)
    if path.suffix.lower() in COMPRESSED:
        from xopen import xopen

        return xopen(path, mode, newline="\n", threads=0, **options)
    return path.open(mode, newline="\n", **options)
