from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, suggest_next
from nmt_cli.errors import NmtError, SavedInterrupt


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
def train(data: Path, output: Path, as_json: bool, **keywords: Any) -> None:
    """Train a model on prepared data.

    The same command resumes a run that was stopped. --json prints the run's state at the end:
    stopped, stopped early, finished or failed.
    """
    from nmt_cli.checkpoint.run_folder import Run
    from nmt_cli.checkpoint.run_status import run_facts, run_state
    from nmt_cli.training.processes import leads

    def print_state() -> None:
        if as_json and leads():
            print_json({"run": str(output), **run_facts(Run(output))})

    try:
        api.train(data, output, reporter=ConsoleReporter(), **keywords)
    except SavedInterrupt:
        print_state()
        raise
    except NmtError:
        # A command that was refused has not touched the run, and has no state to give.
        if as_json and run_state(Run(output)) == "failed":
            print_state()
        raise
    print_state()
    if leads():
        suggest_next("average-checkpoints", output, "-o", "model")
