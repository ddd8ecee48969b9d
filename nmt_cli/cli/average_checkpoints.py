from pathlib import Path

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, suggest_next


@click.command(epilog=options.example("average-checkpoints run --last 5 -o model"))
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="RUN|CHECKPOINT...")
@click.option(
    "--last",
    type=options.COUNT,
    metavar="N",
    help="Average only the newest N checkpoints.  [default: a run's train.average_last, or all "
    "that are named]",
)
@options.output_folder("MODEL")
@options.as_json
def average_checkpoints(
    paths: tuple[Path, ...], last: int | None, output: Path, force: bool, as_json: bool
) -> None:
    """Make one model from the mean of checkpoints' weights."""
    folders = api.average_checkpoints(
        paths, output, last=last, force=force, reporter=ConsoleReporter()
    )
    if as_json:
        print_json({"model": str(output), "checkpoints": list(map(str, folders))})
    else:
        click.echo("\n  ".join([f"Averaged into {output}:", *map(str, folders)]))
    suggest_next("translate", output, "-i", "FILE")
