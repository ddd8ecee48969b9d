from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, suggest_next
from nmt_cli.errors import NmtError, StoppedError


@click.command(
    epilog=options.example(
        "train data -o run --minutes 10", "train data -o run --recipe base --processes 8"
    )
)
@click.argument("data", type=options.PATH)
@options.output_folder("RUN")
@options.training
@options.hardware()
@options.as_json
def train(data: Path, as_json: bool, **given: Any) -> None:
    """Train a model on prepared data.

    The same command resumes a run that was stopped. --json prints the run's state at the end:
    stopped, stopped early, finished or failed.
    """
    request = options.train_request(given, data)

    from nmt_cli.checkpoint.run_folder import Run
    from nmt_cli.checkpoint.run_status import run_facts, run_state
    from nmt_cli.training import processes

    run = Run(request.output)

    def print_state() -> None:
        if as_json and processes.leads():
            print_json({"run": str(run.folder), **run_facts(run)})

    try:
        processes.train(request, ConsoleReporter())
    except NmtError as error:
        # A command that was refused has not touched the run, and has no state to give.
        if isinstance(error, StoppedError) or (as_json and run_state(run) == "failed"):
            print_state()
        raise
    print_state()
    if processes.leads():
        suggest_next("average-checkpoints", request.output, "-o", "model")
