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
@options.corpora_and_synthetic_pairs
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
    elif "directions" in result:
        _print_directions(result)
    elif "before" in result:
        print_scores([result["before"] | {"name": "before fine-tuning"}, result])
    else:
        print_scores([result])
    direction = ["-l", next(iter(result["directions"]))] if "directions" in result else []
    suggest_next("translate", result["model"], *direction, "-i", "FILE")


def _print_directions(result: dict[str, Any]) -> None:
    rows = []
    for name, scores in result["directions"].items():
        if "before" in result:
            before = result["before"]["directions"][name]
            rows.append(before | {"name": f"{name} before fine-tuning"})
        rows.append(scores)
    print_scores([*rows, result])
