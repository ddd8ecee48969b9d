from pathlib import Path

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next
from nmt_cli.storage import check_replaceable, new_folder
from nmt_cli.text.languages import Languages


@click.command("import", epilog=options.example("import Helsinki-NLP/opus-mt-en-de -o en-de"))
@click.argument("name", type=options.NAME, metavar="FOLDER|HUB_ID")
@options.output_folder("MODEL")
@options.languages(required=False)
def import_model(name: str, output: Path, force: bool, languages: Languages | None) -> None:
    """Convert a Marian model in Transformers' format, such as OPUS-MT's.

    -l is needed only if the model does not name its languages.
    """
    from nmt_cli.convert.hub import folder_of
    from nmt_cli.convert.marian import import_marian

    check_replaceable(output, force, [Path(name)])
    reporter = ConsoleReporter()
    model = import_marian(folder_of(name), name, languages, reporter)
    with new_folder(output, force) as draft:
        model.save(draft)
    reporter.note(f"Imported {name} into {output}, as {model.languages}.")
    suggest_next("translate", output, "-i", "FILE")
