"""What the report knows of one run."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import RUN_FORMAT, Run
from nmt_cli.checkpoint.run_status import RunState, RunStatus, current_recipe, run_state
from nmt_cli.checkpoint.validation_metrics import BestMetric
from nmt_cli.config import Settings
from nmt_cli.errors import NmtError
from nmt_cli.report.final_model import FinalModel, read_final_model
from nmt_cli.report.samples import Samples, make_samples
from nmt_cli.storage import reading
from nmt_cli.text.languages import Languages

Point = tuple[float, float]  # an update's number, and a figure that was logged there


@dataclass(frozen=True, eq=False)
class RunSummary:
    name: str
    state: RunState
    status: RunStatus | None  # Runs of the first release have none.
    settings: Settings
    has_outgrown_settings: bool  # It was extended, and the new settings were not stored.
    date: datetime  # when it ended or, failing that, when it last logged
    data: dict[str, Any]
    validation_digest: str | None  # None before the first checkpoint
    log: list[dict[str, Any]]
    final_model: FinalModel | None
    samples: Samples | None

    @property
    def metric(self) -> BestMetric:
        return BestMetric(self.settings["train.best_metric"])

    @property
    def last_entry(self) -> dict[str, Any]:
        return self.log[-1] if self.log else {}

    @property
    def percent_done(self) -> int | None:
        """Only a run that can go on has one, and only if its end is known."""
        if self.state in ("finished", "stopped early") or self.has_outgrown_settings:
            return None
        ends = {
            "step": self.settings["train.steps"],
            "seconds": 60 * self.settings["train.minutes"],
        }
        shares = [self.last_entry.get(key, 0) / end for key, end in ends.items() if end]
        return min(100, int(100 * max(shares, default=0)))

    @property
    def best_by_direction(self) -> dict[str, dict[str, float]]:
        """Holds the figures of each of several directions, at the run's best validation."""
        validations = [entry for entry in self.log if "directions" in entry]
        metric = self.metric
        best = max(validations, key=lambda entry: metric.merit(entry[metric.name]), default={})
        return best.get("directions", {})

    def translation_of(self, sample: list[str]) -> str | None:
        """A source may be there in several directions, which its reference tells apart."""
        if not self.samples or sample not in self.data["samples"]:
            return None
        return self.samples.translations[self.data["samples"].index(sample)]

    def points(self, event: str, figure: str) -> list[Point]:
        return [
            (entry["step"], entry[figure])
            for entry in self.log
            if entry.get("event") == event and math.isfinite(entry.get(figure, math.nan))
        ]


def read_run(
    path: Path, sentence: str | None, reporter: Reporter, languages: Languages | None = None
) -> RunSummary:
    """The attention maps show `sentence`, translated in the direction `languages`."""
    run = Run.find(path, reporter)
    if run is None:
        raise NmtError(f"{path} is not a run. Name a folder that nmt train or nmt run wrote.")
    header, status = RUN_FORMAT.read(run.folder), RunStatus.read(run.folder)
    checkpoints, log, state = run.checkpoints(), run.log(), run_state(run)
    saved = checkpoints[-1].state if checkpoints else None
    step = log[-1]["step"] if log else 0

    with reading(run.folder / RUN_FORMAT.header):
        data = dict(header["data"])
        texts = [source for source, _ in data["samples"]]
        stated = [Languages(*pair) for pair in data.get("sample_directions", ())]

    # Without a status, only a log that goes past a finished checkpoint shows an extension.
    has_outgrown_settings = False
    if saved and not status and step > saved.step:
        has_outgrown_settings = saved.share_done == 1 or saved.is_out_of_patience
    if has_outgrown_settings and state != "running":
        state = "stopped"

    final_model = read_final_model(path, run, step, reporter)
    samples = None
    try:
        model, made_by = _model_to_show(run, final_model)
    except NmtError as error:
        reporter.note(f"The report has no translations by {path}: {error}")
    else:
        # The runs of the first release state none, and have their model's only direction.
        sources = list(zip(stated or [model.languages for _ in texts], texts, strict=True))
        samples = make_samples(model, made_by, sources, sentence, languages)

    return RunSummary(
        name=str(path),
        state=state,
        status=status,
        settings=current_recipe(run).settings(),
        has_outgrown_settings=has_outgrown_settings,
        date=_date(run, status),
        data=data,
        validation_digest=saved.validation_set if saved else None,
        log=log,
        final_model=final_model,
        samples=samples,
    )


def _model_to_show(run: Run, final_model: FinalModel | None) -> tuple[Model, str]:
    """Returns the model, and a phrase that says which it is."""
    if final_model and final_model.is_current:
        return Model.load(final_model.folder), f"the final model: {final_model.made_from}"
    best = run.best().folder
    return Model.load(best), f"the best checkpoint, {best.name}"


def _date(run: Run, status: RunStatus | None) -> datetime:
    if status and status.ended:
        return datetime.fromisoformat(status.ended)
    files = [run.folder / RUN_FORMAT.header, *run.folder.glob("log.jsonl")]
    return datetime.fromtimestamp(max(file.stat().st_mtime for file in files), UTC)
