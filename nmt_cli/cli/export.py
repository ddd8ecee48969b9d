from pathlib import Path

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.text.languages import Languages


@click.command(
    epilog=options.example(
        "export model --to ctranslate2 -o model-ct2", "export model --to argos -o en-de.argosmodel"
    )
)
@click.argument("model", type=options.PATH)
@click.option(
    "--to",
    type=click.Choice(["ctranslate2", "transformers", "argos"]),
    required=True,
    help="The format.",
)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="DIR|FILE",
    required=True,
    help="The folder to write or, for Argos, a file that ends in .argosmodel.",
)
@options.force
@options.direction
def export(model: Path, to: str, output: Path, force: bool, languages: Languages | None) -> None:
    """Convert a model for another engine.

    With --to argos, the output is one file, for Argos Translate and LibreTranslate.
    """
    reporter = ConsoleReporter()
    api.export_model(model, output, to=to, languages=languages, force=force, reporter=reporter)
    if to == "argos":
        reporter.note(
            f"Exported to {output}. In Argos Translate 1.10 or later, choose Manage Packages, and "
            "then Install package file."
        )
        return
    loader = "Translator" if to == "ctranslate2" else "MarianMTModel.from_pretrained"
    reporter.note(f"Exported to {output}. Load it with {to}.{loader}({str(output)!r}).")
