"""What a run is doing, and what the last command that trained it was asked for."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from nmt_cli.checkpoint.record import MODEL_FORMAT
from nmt_cli.checkpoint.run_folder import RUN_FORMAT, Run
from nmt_cli.config import Recipe, Settings
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.storage import Format, is_claimed, reading

STATUS_FORMAT = Format("nmt run status", 1, "status.json")

RunState = Literal["running", "stopped", "stopped early", "finished", "failed"]


@dataclass(frozen=True)
class RunStatus:
    """It is written before the first update, so it is newer than any checkpoint's settings."""

    settings: Settings
    parent: str | None  # the model that was fine-tuned
    precision: str
    device: str
    processes: int
    started: str | None  # when the first command began to train, if that is known
    resumed: str  # when the last one did
    ended: str | None = None  # None while the run trains, and after it was killed
    error: str | None = None
    data: str | None = None  # the folder of prepared data, so that an average can be validated

    @staticmethod
    def read(folder: Path) -> "RunStatus | None":
        """Returns None where there is none to read. Training never depends on this file."""
        if not STATUS_FORMAT.is_in(folder):
            return None
        try:
            fields = STATUS_FORMAT.read(folder)
            with reading(folder / STATUS_FORMAT.header, NmtError):
                Recipe.from_settings(fields["settings"])
                return RunStatus(**fields)
        except DamagedError:
            return None

    def write(self, folder: Path) -> None:
        STATUS_FORMAT.rewrite(folder, asdict(self))


def run_state(run: Run) -> RunState:
    """A run that was killed counts as stopped, since the same command goes on with it."""
    if is_claimed(run.folder):  # The system frees the claim of a process that dies.
        return "running"
    status = RunStatus.read(run.folder)
    if status and status.error:
        return "failed"
    checkpoints = run.checkpoints()
    if not checkpoints or not checkpoints[-1].validation:
        return "stopped"
    state = replace(checkpoints[-1].state, recipe=current_recipe(run))
    if state.share_done == 1:
        return "finished"
    return "stopped early" if state.is_out_of_patience else "stopped"


def pipeline_state(folder: Path, run: Run) -> RunState:
    """The folder of `nmt run` is done only once a model has been made from its run."""
    if is_claimed(folder):
        return "running"
    state = run_state(run)
    if state in ("finished", "stopped early") and not MODEL_FORMAT.is_in(folder / "model"):
        return "stopped"
    return state


def current_recipe(run: Run) -> Recipe:
    if status := RunStatus.read(run.folder):
        return Recipe.from_settings(status.settings)
    if checkpoints := run.checkpoints():
        return checkpoints[-1].state.recipe
    with reading(run.folder / RUN_FORMAT.header, NmtError):
        return Recipe.from_settings(RUN_FORMAT.read(run.folder)["settings"])


def run_facts(run: Run) -> dict[str, Any]:
    """Returns what `nmt train --json` prints, and what `nmt info` adds for a run."""
    facts: dict[str, Any] = {"state": run_state(run), "step": 0, "epoch": 0, "minutes": 0.0}
    if checkpoints := run.checkpoints():
        facts |= checkpoints[-1].state.position()
    if status := RunStatus.read(run.folder):
        known = {key: value for key, value in asdict(status).items() if value is not None}
        del known["settings"]
        facts |= known
    return facts
