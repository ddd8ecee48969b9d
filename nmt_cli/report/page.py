"""What the page shows of each run, and the page itself."""

import base64
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import RUN_FORMAT, Run, find_model
from nmt_cli.config import Settings
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.errors import NmtError
from nmt_cli.report import charts
from nmt_cli.report.charts import Series, chart
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.storage import reading
from nmt_cli.text.lines import checked_lines, is_blank, write_lines
from nmt_cli.translation.translator import Translator

_MAX_PIECES = 64  # of the sentence whose attention is shown
_CPU = torch.device("cpu")  # a GPU may be full with the run itself


@dataclass
class _Shown:
    name: str
    settings: Settings
    data: dict[str, Any]
    log: list[dict[str, Any]]
    parameters: int | None = None
    languages: str = ""
    translations: dict[str, str] = field(default_factory=dict)
    attention: dict[str, Any] | None = None

    def share_done(self) -> float:
        last = self.log[-1] if self.log else {}
        bounds = {
            "step": self.settings["train.steps"],
            "seconds": 60 * self.settings["train.minutes"],
        }
        return min(1, max(last.get(key, 0) / end for key, end in bounds.items() if end))

    def points(self, event: str, figure: str) -> list[tuple[float, float]]:
        entries = (e for e in self.log if e.get("event") == event and figure in e)
        return [(e["step"], e[figure]) for e in entries if math.isfinite(e[figure])]


def write_report(
    paths: Sequence[Path], output: Path, sentence: str | None = None, reporter: Reporter = SILENT
) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise NmtError(f"The report is a web page. Name it {output.stem or 'report'}.html.")
    if sentence is not None and is_blank(*checked_lines([sentence])):
        raise NmtError("--sentence is blank.")
    runs = [_read(path, reporter) for path in paths]
    samples = {source: reference for run in runs for source, reference in run.data["samples"]}
    for path, run in zip(paths, runs, strict=True):
        _add_model(run, path, sentence, reporter)
    keys = [
        key for key in runs[0].settings if len({str(run.settings.get(key)) for run in runs}) > 1
    ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        runs=runs,
        charts=list(filter(None, _charts(runs))),
        box=charts,
        differing=keys,
        samples=samples,
        data_sets={json.dumps(run.data): run.data for run in runs}.values(),
        attention=[run.attention for run in runs if run.attention],
    )
    write_lines(output, [page.encode(errors="replace").decode()])  # a path may be no text


def _read(path: Path, reporter: Reporter) -> _Shown:
    if not (run := Run.find(path, reporter)):
        raise NmtError(f"{path} is not a run. Name a folder that nmt train or nmt run wrote.")
    header, checkpoints = RUN_FORMAT.read(run.folder), run.checkpoints()
    with reading(run.folder / RUN_FORMAT.header):
        settings = checkpoints[-1].state.recipe.settings() if checkpoints else header["settings"]
        return _Shown(str(path), settings, dict(header["data"]), run.log())


def _add_model(run: _Shown, path: Path, sentence: str | None, reporter: Reporter) -> None:
    try:
        model = Model.load(find_model(path))
    except NmtError as error:
        reporter.note(f"The report has no translations by {path}: {error}")
        return
    translator = Translator([model], _CPU)
    sources = [source for source, _ in run.data["samples"]]
    run.languages = str(model.languages)
    run.parameters = sum(tensor.numel() for tensor in model.weights.values())
    run.translations = dict(zip(sources, translator.translate(sources), strict=True))
    text = sentence or min(sources, key=lambda source: abs(len(source) - 45), default="")
    [source] = model.vocabulary.encode([text])
    if sentence and len(source) > _MAX_PIECES:
        raise NmtError(f"--sentence has {len(source):,} pieces, and the maps show {_MAX_PIECES}.")
    translation = translator.translate([text], raw=True, min_length=1, max_length=_MAX_PIECES)
    [target] = model.vocabulary.encode(translation, as_target=True)
    run.attention = {"run": run.name} | _maps(model, source[:_MAX_PIECES], target[:_MAX_PIECES])


def _maps(model: Model, source: list[int], target: list[int]) -> dict[str, Any]:
    """The weights as bytes. A decoder's row is named by the piece that it writes."""
    forced = ForcedPass([model], _CPU, torch.float32)
    maps = forced.attention_maps((source, target))
    framed = forced.framing.target(target)
    read, fed, written = (
        list(map(_label, model.vocabulary.pieces(ids)))
        for ids in (forced.framing.source(source), framed[:-1], framed[1:])
    )
    axes = {"encoder": (read, read), "decoder": (written, fed), "cross": (written, read)}
    return {
        kind: {
            "layers": weights.shape[0],
            "heads": weights.shape[1],
            "rows": axes[kind][0],
            "columns": axes[kind][1],
            "weights": base64.b64encode(np.rint(255 * weights).astype(np.uint8).tobytes()).decode(),
        }
        for kind, weights in maps._asdict().items()
    }


def _label(piece: str) -> str:
    """A piece that goes on a word starts with a dot, and an ASCII byte is its character."""
    if re.fullmatch("<0x[2-7].>", piece):
        piece = chr(int(piece[1:-1], 16))
    return piece.removeprefix("▁") or "␣" if not piece[0].isalnum() else f"·{piece}"


def _charts(runs: list[_Shown]) -> list[charts.Chart | None]:
    def series(event: str, figure: str) -> list[Series]:
        return [
            Series(n, run.points(event, figure), event == "validation")
            for n, run in enumerate(runs)
        ]

    return [
        chart(
            "Loss: training (line) and validation (dots)",
            series("update", "loss") + series("validation", "loss"),
            skips_start=True,
        ),
        chart("Validation BLEU, greedy", series("validation", "bleu")),
        chart("Learning rate", series("update", "learning_rate")),
        chart("Target tokens a second", series("update", "tokens_per_second")),
    ]
