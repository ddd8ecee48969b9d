"""Opening a file for a parser that wants bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from nmt_cli.errors import NmtError, describe
from nmt_cli.text.lines import COMPRESSED, UNREADABLE


def format_suffix(path: Path) -> str:
    """The extension that names the format, in lower case: .tmx for memory.TMX.gz."""
    if path.suffix.lower() in COMPRESSED:
        path = Path(path.stem)
    return path.suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if its name says that it is compressed."""
    try:
        if path.suffix.lower() in COMPRESSED:
            from xopen import xopen

            with xopen(path, "rb", threads=0) as file:
                yield file
        else:
            with path.open("rb") as file:
                yield file
    except UNREADABLE as error:
        if isinstance(error, OSError) and error.filename:
            raise NmtError(f"Cannot read {describe(error)}") from None
        raise NmtError(f"Cannot read {path}: {error}.") from None
