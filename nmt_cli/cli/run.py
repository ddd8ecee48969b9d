from typing import Any

import click

from nmt_cli import api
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
def run(as_json: bool, **keywords: Any) -> None:
    """Go from two text files to a scored translation model.

    This is preprocess, train, average-checkpoints, translate and score in a row. It leaves
    DIR/data, DIR/run, DIR/model and DIR/report.html.
    Run again, it goes on where it stopped.
    """
    result = api.run(reporter=ConsoleReporter(), **keywords)
    if as_json:
        print_json(result)
    elif "before" in result:
        print_scores([result["before"] | {"name": "before fine-tuning"}, result])
    else:
        print_scores([result])
    suggest_next("translate", result["model"], "-i", "FILE")
