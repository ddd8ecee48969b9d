"""What a path that the user typed leads to, and whether it may be written."""

import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nmt_cli.errors import NmtError

PathLike = str | os.PathLike[str]

_SCRATCH = re.compile(r"\.[\w-]+\.by-nmt(\..+)?")


def one_or_several(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    several = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not several:
        raise NmtError("The list of paths is empty. Name at least one.")
    return several


def resolved(path: Path) -> Path:
    """The absolute path with its links followed. It need not exist."""
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise NmtError(f"{path} leads into a loop of links. Name another path.") from None
    return Path(os.path.realpath(path))


def descriptor_of(path: Path) -> int | None:
    """The number of the open stream that `path` names, as /dev/stdout and /dev/fd/3 do."""
    resolved(path)  # which refuses a loop, so that the links below come to an end
    descriptors = os.path.realpath("/dev/fd")
    while os.path.realpath(path.parent) != descriptors:
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.name.isdecimal() else None


def scratch_name(purpose: str) -> str:
    """For a lock, a draft or saved progress. Its mark sets it apart from a user's hidden files."""
    return f".{purpose}.by-nmt"


def scratch_beside(path: Path, purpose: str) -> Path:
    return path.with_name(f"{scratch_name(purpose)}.{path.name}")


def is_scratch(path: Path) -> bool:
    return _SCRATCH.fullmatch(path.name) is not None


def is_read_only(path: Path) -> bool:
    """The mode counts for root too, since it shows that the owner wants the file kept."""
    return not path.stat().st_mode & stat.S_IWUSR or not os.access(path, os.W_OK)


def check_writable(path: Path) -> None:
    if path.exists() and is_read_only(path):
        raise NmtError(f"{path} is read-only. Make it writable, or choose another output.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Blames `path` for a full disk or a folder that cannot be written."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NmtError(
            f"Cannot write {path}: {error.strerror or error}.\n"
            "Check the free space and the permissions there, then run the same command again."
        ) from error
