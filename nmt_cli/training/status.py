"""Keeps a run's status up to date, for schedulers and reports."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from nmt_cli.checkpoint.run_status import RunStatus
from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.errors import NmtError, StoppedError
from nmt_cli.storage import claim
from nmt_cli.training import schedule
from nmt_cli.training.distributed.ranks import Ranks


def record_start(
    folder: Path, data: Path, state: TrainingState, precision: str, ranks: Ranks
) -> None:
    earlier, settings, now = RunStatus.read(folder), state.recipe.settings(), _now()
    if not schedule.has_work_left(state):  # Its dates and hardware stay those of its training.
        if earlier:
            replace(earlier, settings=settings, error=None).write(folder)
        return
    started: str | None = now
    if state.step:
        started = earlier.started if earlier else None
    device = ranks.device.type
    status = RunStatus(settings, state.parent, precision, device, ranks.size, started, now)
    replace(status, data=str(data.absolute())).write(folder)


@contextmanager
def recording_end(folder: Path) -> Iterator[None]:
    """Stands outside the ranks, since the leader does not survive the failure of another rank."""
    earlier, failure = RunStatus.read(folder), None
    try:
        yield
    except StoppedError:
        raise
    except Exception as error:
        failure = str(error) or type(error).__name__
        raise
    finally:
        # A command that was refused leaves the run as it was, and a full disk its own error.
        status = RunStatus.read(folder)
        if status and (earlier is None or status.resumed != earlier.resumed):
            with suppress(NmtError), claim(folder):
                replace(status, ended=_now(), error=failure).write(folder)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
