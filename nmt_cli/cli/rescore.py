import json
from itertools import islice
from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.data.corpus import Corpus, with_columns
from nmt_cli.storage import check_not_among
from nmt_cli.text.lines import STANDARD_STREAM, new_text_file

_WINDOW = 2048  # pairs


@click.command(
    epilog=options.example(
        "rescore model corpus/train -o scores.tsv", "rescore model news.en,output.de --json"
    )
)
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL...")
@click.argument("corpus", type=options.NAME)
@options.output_file
@options.direction
@options.hardware()
@options.columns
@options.encoding
@options.as_json
def rescore(models: tuple[Path, ...], corpus: str, output: Path, **given: Any) -> None:
    """Print the log-probability of each given translation.

    CORPUS is a prefix, two paths joined by a comma, or one file with both sides. Each row has
    the pair's line, its log-probability and its number of pieces. --json adds the search's score.
    """
    hardware = options.hardware_request(given)

    from nmt_cli.devices import choose_device
    from nmt_cli.translation.translator import Translator, load_models, model_files

    reporter = ConsoleReporter(bars=output != STANDARD_STREAM)
    loaded = load_models(models, reporter, given["languages"])
    found = Corpus.find(corpus, loaded[0].languages, given["encoding"])
    [found] = with_columns([found], given["columns"])
    check_not_among(output, [*found.files, *model_files(models)])
    translator = Translator(loaded, choose_device(hardware.device, reporter), hardware.precision)
    pairs, done = found.pairs(reporter), 0
    with new_text_file(output) as file:
        while window := list(islice(pairs, _WINDOW)):
            lines, sources, targets = zip(*window, strict=True)
            for line, each in zip(lines, translator.rescore(sources, targets), strict=True):
                if each is None:
                    reporter.warn(f"{corpus}, line {line:,}: too long for the model to score.")
                fields = vars(each) if each else dict.fromkeys(("log_prob", "pieces", "score"))
                plain = (
                    f"{line}\t{each.log_prob:.4f}\t{each.pieces}" if each else f"{line}\t-inf\t1"
                )
                file.write(
                    (json.dumps({"line": line, **fields}) if given["as_json"] else plain) + "\n"
                )
            reporter.progress("Scoring", done := done + len(window), None)
    reporter.progress("Scoring", done, done)
