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
        parts = {key: each for key, each in value.items() if each is not None}
        by_direction = parts.pop("directions", {})
        lines = [", ".join(_part(key, each) for key, each in parts.items())]
        lines += [f"  {name}: {_show(figures)}" for name, figures in by_direction.items()]
        return "\n".join(lines)
    if value is None:
        return "not validated"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _part(name: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{name} ({_show(value)})"
    return f"{name} {value:.2f}" if isinstance(value, float) else f"{name} {_show(value)}"
