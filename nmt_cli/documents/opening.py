"""Opening a file for a parser that wants bytes, and for what it writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from nmt_cli.errors import NmtError, describe
from nmt_cli.storage import descriptor_of, new_file
from nmt_cli.text.lines import COMPRESSED, STANDARD_STREAM, UNREADABLE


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


@contextmanager
def new_binary_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears under `path` once it is whole, packed if its name says so."""
    descriptor = 1 if path == STANDARD_STREAM else descriptor_of(path)
    if descriptor is not None:
        with open(descriptor, "wb", closefd=False) as stream:
            yield stream
    elif path.suffix.lower() in COMPRESSED:
        from xopen import xopen

        with new_file(path) as draft, xopen(draft, "wb", threads=0) as packed:
            yield packed
    else:
        with new_file(path) as draft, draft.open("wb") as file:
            yield file
