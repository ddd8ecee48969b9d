from pathlib import Path

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next
from nmt_cli.text.languages import Languages


@click.command("import", epilog=options.example("import google-t5/t5-small -o t5"))
@click.argument("name", type=options.NAME, metavar="FOLDER|HUB_ID")
@options.output_folder("MODEL")
@options.languages
def import_model(name: str, output: Path, force: bool, languages: Languages | None) -> None:
    """Convert a published model: OPUS-MT, T5, MADLAD-400, M2M-100, NLLB or mBART-50.

    It must be in Transformers' format. -l sets the direction that the model takes by default, and
    is needed only if the model names no languages.
    """
    from nmt_cli.checkpoint.record import read_record

    reporter = ConsoleReporter()
    api.import_model(name, output, languages=languages, force=force, reporter=reporter)
    record, _ = read_record(output)
    directions = record.directions
    reporter.note(f"Imported {name} into {output}. It translates {directions.describe()}.")
    choice = [] if directions.implied() else ["-l", directions.example()]
    suggest_next("translate", output, *choice, "-i", "FILE")
