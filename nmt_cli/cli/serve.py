from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.errors import NmtError, require


@click.command(epilog=options.example("serve en-de de-en --port 5000"))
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
@options.hardware("int8")
def serve(
    models: tuple[Path, ...], host: str, port: int, api_key: str | None, **given: Any
) -> None:
    """Serve models through LibreTranslate's API, and a page to type into.

    Requests choose among the models by their languages.
    """
    require(
        "nmt serve", starlette="starlette", uvicorn="uvicorn", python_multipart="python-multipart"
    )
    if api_key == "":
        raise click.UsageError("The API key is empty. Give one, or leave --api-key out.")
    hardware, reporter = options.hardware_request(given), ConsoleReporter()

    from nmt_cli.devices import choose_device
    from nmt_cli.server.app import make_app
    from nmt_cli.server.listening import listen, serve_on
    from nmt_cli.translation.translator import Translator, load_models

    with listen(host, port) as socket:
        device = choose_device(hardware.device, reporter)
        translators = {}
        for path in models:
            [model] = load_models([path], reporter)
            if model.languages in translators:
                raise NmtError(
                    f"{path} is a second model for {model.languages}. Serve one of them."
                )
            translators[model.languages] = Translator(
                [model], device, hardware.precision, reporter=reporter
            )
        app = make_app(list(translators.values()), api_key)
        serve_on(socket, app, ", ".join(map(str, translators)), bool(api_key), reporter)
