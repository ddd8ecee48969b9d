"""A run's figures, for its JSON Lines log and, if asked, for TensorBoard."""

from typing import Any

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import flatten
from nmt_cli.storage import writing


class Log:
    """Every rank has one, and only the leader's writes."""

    def __init__(self, run: Run, state: TrainingState, leads: bool, tensorboard: bool) -> None:
        self._run, self._state, self._leads = run, state, leads
        self._board: Any = None
        if leads and tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            with writing(folder := run.folder / "tensorboard"):
                # Purging hides what a killed run logged after its last checkpoint.
                self._board = SummaryWriter(str(folder), purge_step=state.step + 1)

    def add(self, event: str, **figures: Any) -> None:
        """Each figure is a number, but `directions` holds the figures of each direction."""
        state = self._state
        if self._leads:
            place = {"step": state.step, "epoch": state.place.epoch + 1, "seconds": state.seconds}
            self._run.append_to_log({"event": event, **place, **figures})
        if self._board:
            by_direction = flatten(figures.pop("directions", {}))
            for name, value in (figures | by_direction).items():
                self._board.add_scalar(f"{event}/{name}", value, state.step)
            self._board.flush()

    def close(self) -> None:
        if self._board:
            self._board.close()
