import tempfile
from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_scores, suggest_next
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import read_lines, write_lines

_LANGUAGES = Languages("en", "de")
_SPLITS = {"test": slice(300), "valid": slice(300, 600), "train": slice(600, None)}
_PAIRS, _SHOWN = 20_600, 5


@click.command(epilog=options.example("demo -o nmt-demo"))
@options.output_folder("DIR", default="nmt-demo")
@options.hardware()
def demo(output: Path, **keywords: Any) -> None:
    """Train a small translator on generated text, offline."""
    reporter, pairs = ConsoleReporter(), generate_pairs(_PAIRS)
    reporter.note(f"Generated {len(pairs):,} sentence pairs from a small English-German grammar.")
    with tempfile.TemporaryDirectory() as folder:
        for split, part in _SPLITS.items():
            keywords[split] = _write_corpus(Path(folder, split), pairs[part])
        result = api.run(
            _LANGUAGES, output=output, recipe="demo", processes=1, reporter=reporter, **keywords
        )

    click.echo("\nSentences that the model has not seen:\n")
    translations = read_lines(Path(result["name"]))
    for (english, german), found in zip(pairs[:_SHOWN], translations, strict=False):
        click.echo(f"  {english}\n  {found}")
        if found != german:
            click.echo(f"  (should be: {german})")
        click.echo()
    print_scores([result])
    suggest_next("translate", result["model"])


def _write_corpus(prefix: Path, pairs: list[tuple[str, str]]) -> Path:
    for language, side in zip(_LANGUAGES, zip(*pairs, strict=True), strict=True):
        write_lines(prefix.with_suffix(f".{language}"), side)
    return prefix
