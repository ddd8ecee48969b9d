"""Outputs that appear whole or not at all, and the header that every stored format carries."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nmt_cli.errors import DamagedError, NmtError

_CLAIM = ".lock"

PathLike = str | os.PathLike[str]


def one_or_several(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    several = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not several:
        raise NmtError("The list of paths is empty. Name at least one.")
    return several


@dataclass(frozen=True)
class Format:
    """A kind of folder, recognised by a JSON file that names the kind and its version."""

    name: str
    version: int
    header: str

    def is_in(self, folder: Path) -> bool:
        return (folder / self.header).is_file()

    def write(self, folder: Path, fields: dict[str, Any]) -> None:
        header = {"format": self.name, "version": self.version, **fields}
        text = json.dumps(header, indent=2, allow_nan=False)
        (folder / self.header).write_text(text + "\n", encoding="utf-8")

    def read(self, folder: Path) -> dict[str, Any]:
        path = folder / self.header
        with reading(path):
            fields = dict(json.loads(path.read_bytes()))
            if fields.pop("format", None) != self.name:
                foreign = "model_type" in fields  # as in Transformers' config.json
                advice = "Convert it with nmt import." if foreign else "Name one made by nmt."
                raise DamagedError(f"{path} is not that of an {self.name}.", advice)
            if (version := fields.pop("version")) > self.version:
                raise NmtError(
                    f"{path} has format version {version}, and this nmt reads up to version "
                    f"{self.version}.\nUpgrade nmt to open it."
                )
        return fields


@contextmanager
def reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Blames `path` when it is missing or its content is not what was once written there."""
    signs: tuple[type[Exception], ...] = (ValueError, KeyError, TypeError, RecursionError, *errors)
    try:
        yield
    except FileNotFoundError as error:
        raise DamagedError(f"{path} is missing.") from error
    except signs as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise DamagedError(f"{path} is damaged ({reason}).") from error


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


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests_of(folder: Path) -> dict[str, str]:
    return {file.name: digest(file) for file in sorted(folder.iterdir())}


def check_digests(folder: Path, digests: dict[str, str]) -> None:
    for name, expected in digests.items():
        with reading(folder / Path(name).name):
            if digest(folder / Path(name).name) != expected:
                raise ValueError("it has changed since it was written")


@contextmanager
def _locked(lock: Path, guarded: Path) -> Iterator[None]:
    """Keeps other commands off `guarded`. The system frees the lock of a killed process."""
    holder = FileLock(lock, timeout=0)
    with writing(guarded):
        try:
            holder.acquire()
        except Timeout:
            raise NmtError(
                f"Another command is writing {guarded}. Wait for it, or choose another output."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            lock.unlink()
        holder.release()


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` if all goes well."""
    if path.is_dir():
        raise NmtError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with writing(path):
            yield path
        return
    with _draft(path) as (draft, final):
        yield draft
        if final.exists():
            shutil.copymode(final, draft)
        _flush(draft)
        draft.replace(final)


@contextmanager
def new_folder(path: Path, replace: bool = False) -> Iterator[Path]:
    """Yields a folder to fill, which appears as `path` if all goes well."""
    with _draft(path) as (draft, final):
        draft.mkdir()
        yield draft
        for entry in [*draft.iterdir(), draft]:
            _flush(entry)
        old = final.with_name(f".removed.{final.name}")
        if replace and final.exists():
            _check_idle(final)
            _discard(old)
            final.rename(old)
        draft.rename(final)  # fails if other work has appeared there since the check
        _discard(old)


def check_replaceable(folder: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses an output folder that holds other work."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise NmtError(f"{folder} is a file. Name a folder to write.")
    for needed in (Path.cwd(), *inputs):
        if needed.resolve().is_relative_to(folder.resolve()):
            raise NmtError(f"Writing {folder} would remove {needed}. Choose another output folder.")
    if folder.resolve().is_mount():
        raise NmtError(f"{folder} is a mount point. Name a new folder inside it.")
    _check_idle(folder)
    if not force and (names := sorted(entry.name for entry in folder.iterdir())):
        listed = ", ".join(names[:4]) + ", ..." * (len(names) > 4)
        raise NmtError(
            f"{folder} already holds {listed}.\n"
            "Choose another folder, or give --force to delete all of that."
        )


def check_not_among(output: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output file that is one of the inputs."""
    for needed in inputs:
        if output.exists() and needed.exists() and output.samefile(needed):
            raise NmtError(f"{needed} is an input, and also the output. Name another file.")


def claim(folder: Path) -> AbstractContextManager[None]:
    """For a folder that is written over a long time. Not even --force replaces it meanwhile."""
    return _locked(folder / _CLAIM, folder)


def _check_idle(folder: Path) -> None:
    for lock in [*folder.glob(_CLAIM), *folder.glob(f"*/{_CLAIM}")]:
        with claim(lock.parent):
            pass


def remove_folder(folder: Path) -> None:
    """Renames before it deletes, so that a kill leaves no half of a folder under its name."""
    doomed = folder.with_name(f".removed.{folder.name}")
    _discard(doomed)
    folder.rename(doomed)
    _discard(doomed)


def remove_leftovers(folder: Path) -> None:
    """Clears what killed writers left in a folder that nobody else is writing."""
    for kind in ("partial", "removed", "lock"):
        for path in folder.glob(f".{kind}.*"):
            _discard(path)


@contextmanager
def _draft(path: Path) -> Iterator[tuple[Path, Path]]:
    final = path.resolve()  # write through a link, not over it
    draft = final.with_name(f".partial.{final.name}")
    with writing(path):
        final.parent.mkdir(parents=True, exist_ok=True)
        with _locked(final.with_name(f".lock.{final.name}"), path):
            _discard(draft)  # left by a killed command
            try:
                yield draft, final
                _flush(final.parent)
            finally:
                _discard(draft)


def _discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    """After a power cut, a renamed file whose data never reached the disk would be empty."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
