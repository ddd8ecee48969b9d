"""Making, replacing and removing folders. A user's files in them are never deleted or moved."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nmt_cli.errors import NmtError
from nmt_cli.storage.files import discard, draft_beside, flush
from nmt_cli.storage.formats import OWN_FILES
from nmt_cli.storage.locks import CLAIM_FILE, check_unclaimed, claim
from nmt_cli.storage.ownership import (
    EXCHANGE_FORMAT,
    HEADERS,
    emptied_parts,
    is_half_exchanged,
    own_paths,
    paths_written_later,
    record_own_files,
)
from nmt_cli.storage.paths import (
    check_writable,
    is_read_only,
    is_scratch,
    resolved,
    scratch_name,
    writing,
)

_INNER_DRAFT, _NOTE_DRAFT = scratch_name("partial"), scratch_name("note")
# What a kill leaves of a checkpoint that was being written. The first release had no mark.
_CHECKPOINT_LEFTOVER = re.compile(r"\.(partial|removed|lock)(\.by-nmt)?\.(damaged-)?step-\d{7,}")
_NAMES_SHOWN = 4


def check_replaceable(folder: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses an output folder that holds other work, or an input."""
    final = resolved(folder)
    if not final.exists():
        return
    if not final.is_dir():
        raise NmtError(f"{folder} is a file. Name a folder to write.")
    for named in inputs:
        # A folder of ours stands for what it holds: --from p reads p/model, or p/run.
        parts = own_paths(named) if named.is_dir() else []
        for needed in (named, *parts):
            if resolved(needed).is_relative_to(final):
                raise NmtError(
                    f"Writing {folder} would remove {needed}. Choose another output folder."
                )
    check_unclaimed(folder)
    ours, names = own_paths(folder), _visible_names(folder)
    listed = ", ".join(names[:_NAMES_SHOWN] + (["..."] if len(names) > _NAMES_SHOWN else []))
    if names and not ours:
        raise NmtError(
            f"{folder} already holds {listed}, and nmt did not make it.\n"
            "Choose a new or empty folder."
        )
    _check_removable(folder, ours)
    if names and not force and not is_half_exchanged(folder):
        raise NmtError(
            f"{folder} already holds {listed}.\n"
            "Choose another folder, or give --force to replace what nmt made there."
        )


@contextmanager
def new_folder(path: Path, replace: bool = False) -> Iterator[Path]:
    """Yields a folder to fill, whose files appear in `path` if all goes well."""
    with writing(path):
        if not path.is_dir():
            with draft_beside(path) as (draft, final):
                draft.mkdir()
                yield draft
                _finish(draft)
                draft.rename(final)  # fails if other work has appeared there since the check
            return
        # The folder itself stays, and with it its mode, its owner and the user's files.
        draft = path / _INNER_DRAFT
        with claim(path):
            was_interrupted = is_half_exchanged(path)
            finish_exchange(path)
            discard(draft)  # left by a killed command
            draft.mkdir()
            try:
                yield draft
                _finish(draft)
                if not replace and _visible_names(path) and not was_interrupted:
                    raise NmtError(f"Cannot write {path}: other work has appeared there.")
                _exchange(path, draft)
            finally:
                if _arriving(path) is None:  # Otherwise it holds the only copy of some files.
                    discard(draft)


def finish_exchange(folder: Path) -> None:
    """Completes a replacement that was cut off. Nobody else may be writing the folder."""
    draft, arriving = folder / _INNER_DRAFT, _arriving(folder)
    if arriving is None or not draft.is_dir():
        return
    waiting = [path.relative_to(draft) for path in draft.rglob("*")]
    arrived = {folder / name for name in arriving} - {folder / name for name in waiting}
    _delete(folder, [path for path in own_paths(folder) if path not in arrived])
    for name in sorted(sorted(waiting), key=_order_of_arrival):
        if (draft / name).is_dir():
            (folder / name).mkdir(exist_ok=True)
        else:
            (draft / name).rename(folder / name)
    for part in emptied_parts(folder):
        _note_exchange(part, [])  # so that the step which fills it later knows it for ours
    (folder / EXCHANGE_FORMAT.header).unlink()
    flush(folder)
    discard(draft)


def _arriving(folder: Path) -> list[str] | None:
    """Names the new files of an exchange that is under way."""
    return EXCHANGE_FORMAT.read(folder).get("arriving") if EXCHANGE_FORMAT.is_in(folder) else None


def remove_folder(folder: Path) -> None:
    """Deletes what nmt made there. A link, or a folder with anything read-only, is left alone."""
    if folder.is_symlink():
        return
    ours = own_paths(folder)
    if any(path.is_symlink() or is_read_only(path) for path in (folder, *ours)):
        return
    _note_exchange(folder, [path.relative_to(folder) for path in ours])
    _delete(folder, ours)
    (folder / EXCHANGE_FORMAT.header).unlink()
    with suppress(OSError):  # it holds a user's files
        folder.rmdir()


def remove_leftovers(folder: Path) -> None:
    """Clears what killed writers left among the folders in one that nobody else is writing."""
    for path in list(folder.glob("*")):
        if _is_leftover(path):
            discard(path)
        elif _arriving(path) is not None:
            finish_exchange(path)
        elif (path / EXCHANGE_FORMAT.header).exists():
            remove_folder(path)
        elif path.name.startswith("step-"):
            with suppress(OSError):  # only an empty one goes
                path.rmdir()


def _exchange(folder: Path, draft: Path) -> None:
    """Puts the draft's files in the place of ours.

    Headers go first and come last, so that no mixture of old and new is ever opened. If a kill
    comes between, the note lets the next command finish the exchange.
    """
    old = own_paths(folder)
    _check_removable(folder, old)
    new = [path.relative_to(draft) for path in sorted(draft.rglob("*"))]
    needed = [*(folder / name for name in new), *paths_written_later(folder, draft)]
    for path in sorted(set(needed) - set(old)):
        is_shared_folder = path.is_dir() and not (draft / path.relative_to(folder)).is_file()
        if path.is_symlink() or (path.exists() and not is_shared_folder):
            raise NmtError(
                f"{path} is not part of what is replaced, and stands where nmt must write.\n"
                "Move it, or choose another output folder."
            )
    ours = [*(path.relative_to(folder) for path in old), *new]
    _note_exchange(folder, ours, arriving=[name.as_posix() for name in new])
    finish_exchange(folder)


def _note_exchange(folder: Path, names: list[Path], arriving: list[str] | None = None) -> None:
    draft = folder / _NOTE_DRAFT
    draft.mkdir(exist_ok=True)
    EXCHANGE_FORMAT.write(
        draft, {OWN_FILES: [name.as_posix() for name in names], "arriving": arriving}
    )
    flush(draft / EXCHANGE_FORMAT.header)
    (draft / EXCHANGE_FORMAT.header).replace(folder / EXCHANGE_FORMAT.header)
    draft.rmdir()
    flush(folder)


def _delete(folder: Path, ours: list[Path]) -> None:
    for path in sorted(ours, key=_order_of_arrival, reverse=True):
        if path.is_dir():
            for leftover in list(path.iterdir()):
                if _is_leftover(leftover):
                    discard(leftover)
            with suppress(OSError):  # it holds a user's files
                path.rmdir()
        elif path != folder / EXCHANGE_FORMAT.header:
            path.unlink()


def _order_of_arrival(path: Path) -> tuple[int, int, int]:
    """A folder comes before its files, and a header after all that it describes."""
    if path.name in HEADERS:
        return 1, -len(path.parts), list(HEADERS).index(path.name)
    return 0, len(path.parts), 0


def _check_removable(folder: Path, ours: list[Path]) -> None:
    check_writable(folder)
    for path in ours:
        if path.is_symlink():
            raise NmtError(
                f"{path} is a link, and nmt deletes neither links nor what they lead to.\n"
                "Remove it, or choose another output folder."
            )
        check_writable(path)
        if path.is_dir():
            check_unclaimed(path)


def _finish(draft: Path) -> None:
    record_own_files(draft)
    for entry in [*draft.iterdir(), draft]:
        flush(entry)


def _visible_names(folder: Path) -> list[str]:
    return sorted(entry.name for entry in folder.iterdir() if not is_scratch(entry))


def _is_leftover(path: Path) -> bool:
    if path.name in (_INNER_DRAFT, _NOTE_DRAFT, CLAIM_FILE):
        return True
    return _CHECKPOINT_LEFTOVER.fullmatch(path.name) is not None
