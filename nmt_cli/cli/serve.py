import os
from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.cli.translation_options import options_by_direction, translation_options


@click.command(
    epilog=options.example(
        "serve en-de de-en --port 5000", "serve en-de de-en --glossary en-de=terms.tsv"
    )
)
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL...")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=5000,
    show_default=True,
    help="0 takes a free one.",
)
@click.option(
    "--api-key",
    envvar="NMT_API_KEY",
    show_envvar=True,
    metavar="KEY",
    help="Translate only for requests that have it as api_key.",
)
@options_by_direction("glossary", "memory")
@translation_options("fast")
@click.option(
    "--cors",
    multiple=True,
    metavar="ORIGIN",
    help="Let web pages from this origin, or from any with *, call the server. May be repeated.",
)
@options.hardware("int8")
def serve(models: tuple[Path, ...], **keywords: Any) -> None:
    """Serve models through LibreTranslate's API, and a page to type into.

    Requests choose among the models by their languages.
    """
    if keywords["api_key"] is None:  # Click takes an empty variable for one that is not set.
        keywords["api_key"] = os.environ.get("NMT_API_KEY")
    api.serve(models, reporter=ConsoleReporter(), **keywords)
