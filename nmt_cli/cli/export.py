from pathlib import Path

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.storage import check_replaceable, new_folder


@click.command(epilog=options.example("export model --to ctranslate2 -o model-ct2"))
@click.argument("model", type=options.PATH)
@click.option(
    "--to", type=click.Choice(["ctranslate2", "transformers"]), required=True, help="The format."
)
@options.output_folder("DIR")
def export(model: Path, to: str, output: Path, force: bool) -> None:
    """Convert a model for another engine."""
    from nmt_cli.checkpoint.model_folder import Model
    from nmt_cli.checkpoint.run_folder import find_model
    from nmt_cli.convert.ctranslate2 import export_ctranslate2
    from nmt_cli.convert.marian_export import export_marian

    reporter = ConsoleReporter()
    folder = find_model(model, reporter)
    check_replaceable(output, force, [folder])
    with new_folder(output, force) as draft:
        (export_ctranslate2 if to == "ctranslate2" else export_marian)(Model.load(folder), draft)
    loader = "Translator" if to == "ctranslate2" else "MarianMTModel.from_pretrained"
    reporter.note(f"Exported to {output}. Load it with {to}.{loader}({str(output)!r}).")
