"""A training run on disk: its checkpoints and its log."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.pipeline_result import PIPELINE_FORMAT
from nmt_cli.checkpoint.record import MODEL_FORMAT
from nmt_cli.checkpoint.state import CHECKPOINT_FORMAT, Checkpoint
from nmt_cli.checkpoint.weights import WEIGHTS_FILE
from nmt_cli.config import Settings
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.storage import (
    Format,
    claim,
    new_folder,
    remove_folder,
    remove_leftovers,
    writing,
)
from nmt_cli.text.lines import write_lines

RUN_FORMAT = Format("nmt run", 1, "run.json")
_SIGNS_OF_A_CHECKPOINT = (CHECKPOINT_FORMAT.header, MODEL_FORMAT.header, WEIGHTS_FILE)


class Run:
    """Each checkpoint holds its own score, so there is no pointer to the best to go stale."""

    def __init__(self, folder: Path, reporter: Reporter = SILENT) -> None:
        self.folder = folder
        self._reporter = reporter
        self._checkpoints = folder / "checkpoints"
        self._log = folder / "log.jsonl"

    @staticmethod
    def find(path: Path, reporter: Reporter = SILENT) -> "Run | None":
        """The run that `path` is, or that `nmt run` left in it."""
        for folder in (path, path / "run"):
            if RUN_FORMAT.is_in(folder):
                RUN_FORMAT.read(folder)
                return Run(folder, reporter)
        return None

    def create(self, replace: bool, settings: Settings, data: dict[str, Any]) -> None:
        """What it starts with is kept for reports, which then need no other folder."""
        with new_folder(self.folder, replace) as draft:
            RUN_FORMAT.write(draft, {"settings": settings, "data": data})

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Keeps other commands from writing the run."""
        RUN_FORMAT.read(self.folder)
        with claim(self.folder):
            with writing(self.folder):
                remove_leftovers(self._checkpoints)
            yield

    def checkpoint_folder(self, step: int) -> Path:
        return self._checkpoints / f"step-{step:07d}"

    def checkpoints(self) -> list[Checkpoint]:
        """Oldest first. One whose header cannot be read is reported and left out."""
        found = []
        for folder in self._folders():
            try:
                found.append(Checkpoint.open(folder))
            except DamagedError as error:
                self._pass_over(folder, error)
        return found

    def intact(self, checkpoints: Sequence[Checkpoint], count: int) -> list[Checkpoint]:
        """The last `count` of these whose model is undamaged."""
        found: list[Checkpoint] = []
        for checkpoint in reversed(checkpoints):
            try:
                if len(found) < count:
                    checkpoint.verify(with_optimizer=False)
                    found.insert(0, checkpoint)
            except DamagedError as error:
                self._pass_over(checkpoint.folder, error)
        if not found:
            raise NmtError(f"{self.folder} has no usable checkpoint yet. Let nmt train make one.")
        return found

    def best(self) -> Checkpoint:
        return self.intact(_by_merit(self.checkpoints()), 1)[0]

    def start(self) -> Checkpoint | None:
        """A run that fine-tunes keeps the model that it started from, as update 0."""
        checkpoints = self.checkpoints()
        return checkpoints[0] if checkpoints and checkpoints[0].state.step == 0 else None

    def resume_point(self) -> Checkpoint | None:
        """The newest whole checkpoint. Sets damaged later ones aside, and cuts the log back."""
        damaged, found = [], None
        for folder in reversed(self._folders()):
            try:
                checkpoint = Checkpoint.open(folder)
                checkpoint.verify()
            except DamagedError as error:
                self._pass_over(folder, error)
                damaged.append(folder)
            else:
                found = checkpoint
                break
        if damaged and not found:
            raise NmtError(
                f"Every checkpoint in {self.folder} is damaged. Start anew with --force."
            )
        with writing(self.folder):
            for folder in damaged:
                _set_aside(folder)
        step = found.state.step if found else 0
        write_lines(self._log, [json.dumps(entry) for entry in self.log() if entry["step"] <= step])
        return found

    def prune(self, keep_last: int) -> None:
        """Keeps the last few, the best, the start, and what a damaged newest falls back on."""
        checkpoints = self.checkpoints()
        validated = [checkpoint for checkpoint in checkpoints if checkpoint.validation]
        keep = validated[-keep_last:] + checkpoints[-2:]
        keep += _by_merit(validated)[-1:] + _by_merit(validated[:-1])[-1:]
        with writing(self.folder):
            for checkpoint in checkpoints:
                if checkpoint not in keep and checkpoint.state.step > 0:
                    remove_folder(checkpoint.folder)

    def log(self) -> list[dict[str, Any]]:
        entries = []
        content = self._log.read_bytes() if self._log.exists() else b""
        for line in content.split(b"\n"):
            with suppress(ValueError, KeyError, TypeError):  # a kill can tear the last line
                entry = json.loads(line)
                entries.append(entry | {"step": int(entry["step"])})
        return entries

    def append_to_log(self, entry: dict[str, Any]) -> None:
        with writing(self._log), self._log.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")

    def _folders(self) -> list[Path]:
        """Oldest first. What pruning left of a checkpoint, for a user's files, is not one."""
        steps = {}
        for folder in self._checkpoints.glob("step-*"):
            named = re.fullmatch(r"step-(\d+)", folder.name)
            if named and any((folder / name).exists() for name in _SIGNS_OF_A_CHECKPOINT):
                steps[folder] = int(named[1])
        return sorted(steps, key=lambda folder: steps[folder])

    def _pass_over(self, folder: Path, error: DamagedError) -> None:
        self._reporter.warn(f"Passing over {folder.name}: {error.fault}")


def _set_aside(folder: Path) -> None:
    """Renames a damaged checkpoint. One that was set aside before may hold a user's files."""
    aside, attempt = folder.with_name(f"damaged-{folder.name}"), 1
    while aside.exists():
        attempt += 1
        aside = folder.with_name(f"damaged-{folder.name}-{attempt}")
    folder.rename(aside)


def _by_merit(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    return sorted(checkpoints, key=Checkpoint.merit)


def find_model(path: Path, reporter: Reporter = SILENT) -> Path:
    """The model folder that `path` is or, for a run, the best that it holds."""
    for folder in (path, path / "model"):
        if MODEL_FORMAT.is_in(folder):
            return folder
    if run := Run.find(path, reporter):
        return run.best().folder
    if PIPELINE_FORMAT.is_in(path):
        raise NmtError(
            f"{path} has no model yet, because nmt run has not begun to train it.\n"
            "Wait for that command or, if it was stopped, give it again."
        )
    if path.is_file():
        raise NmtError(
            f"{path} is a file, and a model is a folder.\n"
            "For text, nmt translate takes -i FILE, and nmt rescore SOURCES,TRANSLATIONS."
        )
    problem = "holds no model" if path.exists() else "does not exist"
    raise NmtError(f"{path} {problem}. Name a model folder, a checkpoint or a run.")
