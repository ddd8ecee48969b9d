"""Files that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nmt_cli.errors import NmtError
from nmt_cli.storage.locks import locked
from nmt_cli.storage.paths import check_writable, descriptor_of, resolved, scratch_beside, writing


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` if all goes well."""
    if path.is_dir():
        raise NmtError(f"{path} is a folder. Name a file to write.")
    with writing(path):
        if (descriptor := descriptor_of(path)) is not None:
            # Opening /dev/stdout anew would empty the file that the shell appends to.
            with tempfile.TemporaryDirectory() as folder:
                yield (draft := Path(folder, path.name))
                with draft.open("rb") as file, open(descriptor, "wb", closefd=False) as stream:
                    shutil.copyfileobj(file, stream)
        elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
        else:
            check_writable(path)
            with draft_beside(path) as (draft, final):
                if final.exists():  # a private file's successor is private from the start
                    draft.touch()
                    shutil.copymode(final, draft)
                yield draft
                flush(draft)
                draft.replace(final)


def check_not_among(output: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output file that is one of the inputs."""
    for needed in inputs:
        if output.exists() and needed.exists() and output.samefile(needed):
            raise NmtError(f"{needed} is an input, and also the output. Name another file.")


@contextmanager
def draft_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yields a free hidden name, and the place that it is to be renamed to."""
    final = resolved(path)  # write through a link, not over it
    draft = scratch_beside(final, "partial")
    final.parent.mkdir(parents=True, exist_ok=True)
    with locked(scratch_beside(final, "lock"), path):
        discard(draft)  # left by a killed command
        try:
            yield draft, final
            flush(final.parent)
        finally:
            discard(draft)


def discard(scratch: Path) -> None:
    """Deletes a draft with all that is in it. It is never for a path that users know."""
    if scratch.is_dir() and not scratch.is_symlink():
        shutil.rmtree(scratch)
    else:
        scratch.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """After a power cut, a renamed file whose data never reached the disk would be empty."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
