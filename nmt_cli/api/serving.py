"""`nmt serve`."""

from collections.abc import Sequence
from pathlib import Path

from nmt_cli.api.arguments import use_threads
from nmt_cli.errors import NmtError, OptionError, require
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
    from nmt_cli.translation.translator import Translator

    use_threads(threads)
    with listen(host, port) as socket:
        translators = {}
        for path in models:
            translator = Translator.load(
                path, device=device, precision=precision, reporter=reporter
            )
            if translator.languages in translators:
                raise NmtError(
                    f"{path} is a second model for {translator.languages}. Serve one of them."
                )
            translators[translator.languages] = translator
        app = make_app(list(translators.values()), api_key)
        serve_on(socket, app, ", ".join(map(str, translators)), bool(api_key), reporter)
