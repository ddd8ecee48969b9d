from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, print_table
from nmt_cli.config import flatten
from nmt_cli.text.languages import Languages


@click.command(epilog=options.example("info run"))
@click.argument("path", type=options.PATH, metavar="DATA|RUN|MODEL")
@options.direction
@options.as_json
def info(path: Path, languages: Languages | None, as_json: bool) -> None:
    """Describe prepared data, a run or a model."""
    facts = api.info(path, ConsoleReporter(), languages)
    if as_json:
        print_json(facts)
    else:
        print_table((key, _show(value)) for key, value in flatten(facts).items())


def _show(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {number:.2f}" for key, number in value.items())
    if value is None:
        return "not validated"
    return f"{value:,}" if isinstance(value, int) else str(value)
