from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, print_scores, suggest_next


@click.command(
    epilog=options.example(
        "run -l en-de --train corpus/train --test corpus/test --minutes 10 -o en-de"
    )
)
@options.corpora
@options.output_folder("DIR")
@options.training
@options.hardware()
@options.as_json
def run(**given: Any) -> None:
    """Go from two text files to a scored translation model.

    This is preprocess, train, average-checkpoints, translate and score in a row. It leaves
    DIR/data, DIR/run, DIR/model and DIR/report.html.
    Run again, it goes on where it stopped.
    """
    data = options.data_request(given, vocab_from=given["parent"])
    training = options.train_request(given, data=Path())

    from nmt_cli.pipeline import run_pipeline

    result = run_pipeline(data, training, ConsoleReporter())
    if given["as_json"]:
        print_json({"model": str(result.model), "split": result.split, **result.scores})
    else:
        print_scores([result.scores])
    suggest_next("translate", result.model, "-i", "FILE")
