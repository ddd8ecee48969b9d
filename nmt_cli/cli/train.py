from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next


@click.command(
    epilog=options.example(
        "train data -o run --minutes 10", "train data -o run --recipe base --processes 8"
    )
)
@click.argument("data", type=options.PATH)
@options.output_folder("RUN")
@options.training
@options.hardware()
def train(data: Path, **given: Any) -> None:
    """Train a model on prepared data.

    The same command resumes a run that was stopped.
    """
    request = options.train_request(given, data)

    from nmt_cli.training import processes

    if processes.train(request, ConsoleReporter()):
        suggest_next("average-checkpoints", request.output, "-o", "model")
