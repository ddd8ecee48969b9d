"""`nmt serve`."""

from collections.abc import Sequence
from pathlib import Path

from nmt_cli.api.arguments import use_threads
from nmt_cli.errors import OptionError, require
from nmt_cli.reporter import Reporter


def serve(
    models: Sequence[Path],
    *,
    host: str,
    port: int,
    api_key: str | None,
    device: str,
    precision: str,
    threads: int | None,
    reporter: Reporter,
) -> None:
    """Serves until Ctrl-C or SIGTERM."""
    require(
        "nmt serve", starlette="starlette", uvicorn="uvicorn", python_multipart="python-multipart"
    )
    if api_key == "":
        raise OptionError("The API key is empty. Give one, or leave --api-key out.")

    from nmt_cli.server.app import make_app
    from nmt_cli.server.listening import listen, serve_on
    from nmt_cli.server.routing import Router, load_translators

    use_threads(threads)
    with listen(host, port) as socket:
        translators = load_translators(models, device, precision, reporter)
        app = make_app(translators, api_key)
        serve_on(socket, app, Router(translators).describe(), bool(api_key), reporter)
