import tempfile
from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_scores, suggest_next
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import read_lines, write_lines

_LANGUAGES = Languages("en", "de")
_SPLITS = {"test": slice(300), "valid": slice(300, 600), "train": slice(600, None)}
_PAIRS, _SHOWN = 20_600, 5


@click.command(epilog=options.example("demo -o nmt-demo"))
@options.output_folder("DIR", default="nmt-demo")
@options.hardware()
def demo(output: Path, force: bool, **given: Any) -> None:
    """Train a small translator on generated text, offline."""
    from nmt_cli.data.preparing import DataRequest
    from nmt_cli.pipeline import run_pipeline
    from nmt_cli.training.start import TrainRequest

    reporter, pairs = ConsoleReporter(), generate_pairs(_PAIRS)
    reporter.note(f"Generated {len(pairs):,} sentence pairs from a small English-German grammar.")
    with tempfile.TemporaryDirectory() as folder:
        test, valid, train = (
            _corpus(Path(folder, name), pairs[part]) for name, part in _SPLITS.items()
        )
        hardware = options.hardware_request(given)
        training = TrainRequest(Path(), output, "demo", hardware=hardware, processes=1, force=force)
        result = run_pipeline(DataRequest(_LANGUAGES, (train,), valid, test), training, reporter)

    click.echo("\nSentences that the model has not seen:\n")
    for (english, german), found in zip(
        pairs[:_SHOWN], read_lines(result.translations), strict=False
    ):
        click.echo(f"  {english}\n  {found}\n" + f"  (should be: {german})\n" * (found != german))
    print_scores([result.scores])
    suggest_next("translate", result.model)


def _corpus(prefix: Path, pairs: list[tuple[str, str]]) -> Corpus:
    for language, side in zip(_LANGUAGES, zip(*pairs, strict=True), strict=True):
        write_lines(prefix.with_suffix(f".{language}"), side)
    return Corpus.find(str(prefix), _LANGUAGES)
