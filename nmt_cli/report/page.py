"""Fills the report's templates, and writes them as one file."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import jinja2

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.errors import NmtError
from nmt_cli.report.charts import make_charts, run_colour
from nmt_cli.report.comparison import by_validation_set, caveats, setting_text, settings_by_name
from nmt_cli.report.runs import RunSummary, read_run
from nmt_cli.report.samples import Samples
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import checked_lines, is_blank, write_lines


def write_report(
    paths: Sequence[Path],
    output: Path,
    sentence: str | None = None,
    languages: Languages | None = None,
    reporter: Reporter = SILENT,
) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise NmtError(f"The report is a web page. Name it {output.stem or 'report'}.html.")
    if sentence is not None and is_blank(*checked_lines([sentence])):
        raise NmtError("--sentence is blank.")
    page = render([read_run(path, sentence, reporter, languages) for path in paths])
    # A path may hold bytes that are not text.
    write_lines(output, [page.encode(errors="replace").decode()])


def render(runs: Sequence[RunSummary]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"setting": setting_text, "figure": _figure, "date": _date}
    differing_settings, shared_settings = settings_by_name(runs)
    return environment.get_template("page.html").render(
        runs=runs,
        now=datetime.now(UTC),
        colours=[run_colour(number) for number in range(len(runs))],
        caveats=caveats(runs),
        validation_sets=by_validation_set(runs),
        charts=make_charts(runs),
        attention=[
            {"run": run.name, "madeBy": _maker_of_maps(run.samples), "kinds": run.samples.attention}
            for run in runs
            if run.samples
        ],
        differing_settings=differing_settings,
        shared_settings=shared_settings,
        data_sets={json.dumps(run.data): run.data for run in runs}.values(),
    )


def _maker_of_maps(samples: Samples) -> str:
    if samples.attention_languages == samples.languages:
        return samples.made_by
    return f"{samples.made_by}, translating {samples.attention_languages}"


def _figure(value: object, decimals: int = 0) -> str:
    """A figure that is missing becomes a dash."""
    return f"{value:,.{decimals}f}" if isinstance(value, int | float) else "–"


def _date(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
