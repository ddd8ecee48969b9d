"""The errors that are the user's to fix. Any other exception is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class NmtError(Exception):
    """Its message says what is wrong, where, and what to do."""


class DamagedError(NmtError):
    """A stored file is missing, cut short or altered."""

    def __init__(self, fault: str, advice: str = "Copy it again, or make it anew.") -> None:
        super().__init__(fault, advice)
        self.fault = fault

    def __str__(self) -> str:
        return "\n".join(self.args)


class OptionError(NmtError):
    """The options are wrong, or do not go together. A command then exits with status 2."""


class ResumableError(NmtError):
    """The work ended early, and the same command goes on from what is saved."""


class StoppedError(ResumableError):
    """A signal ended the work early, and what was done is saved."""


class SavedInterrupt(KeyboardInterrupt):
    """How a `StoppedError` leaves the API, so that a loop which catches `NmtError` ends too."""


@contextmanager
def interrupting_on_stop() -> Iterator[None]:
    try:
        yield
    except StoppedError as stop:
        raise SavedInterrupt(str(stop)) from None


@contextmanager
def as_own_errors() -> Iterator[None]:
    """Turns the system's complaints about files into `NmtError`."""
    try:
        yield
    except OSError as error:
        raise NmtError(describe(error)) from error


def require(purpose: str, **packages: str) -> None:
    """Names the optional packages that are missing. Each is given as module="package"."""
    if missing := [package for module, package in packages.items() if not find_spec(module)]:
        raise NmtError(f"{purpose} needs more: pip install {' '.join(missing)}")


def describe(error: OSError) -> str:
    """The system's complaint in one line, without its error number."""
    reason = error.strerror or str(error)
    return f"{error.filename}: {reason}." if error.filename else f"{reason}."
