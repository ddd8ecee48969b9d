"""One writer at a time. The system frees the lock of a killed process."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nmt_cli.errors import NmtError
from nmt_cli.storage.paths import scratch_name, writing

CLAIM_FILE = scratch_name("lock")


@contextmanager
def locked(lock: Path, guarded: Path) -> Iterator[None]:
    """Keeps other commands off `guarded`."""
    holder = FileLock(lock, timeout=0)
    with writing(guarded):
        try:
            holder.acquire()
        except Timeout:
            raise _busy(guarded) from None
    try:
        yield
    finally:
        with suppress(OSError):
            lock.unlink()
        holder.release()


def claim(folder: Path) -> AbstractContextManager[None]:
    """For a folder that is written over a long time. Not even --force replaces it meanwhile."""
    return locked(folder / CLAIM_FILE, folder)


def is_claimed(folder: Path) -> bool:
    """Whether a command that is still running has claimed the folder."""
    if not (folder / CLAIM_FILE).exists():
        return False
    try:
        with FileLock(folder / CLAIM_FILE, timeout=0):
            return False
    except OSError:  # a time-out, or a lock of another user's, which cannot be tried
        return True


def check_unclaimed(folder: Path) -> None:
    if is_claimed(folder):
        raise _busy(folder)


def _busy(path: Path) -> NmtError:
    return NmtError(f"Another command is writing {path}. Wait for it, or choose another output.")
