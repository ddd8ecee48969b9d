"""`nmt serve`."""

import re
from collections.abc import Sequence
from pathlib import Path

from nmt_cli.api.arguments import use_threads
from nmt_cli.callbacks import Reporter
from nmt_cli.errors import OptionError, require

_ORIGIN = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*)://[^\s/?#@*,]+")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def serve(
    models: Sequence[Path],
    *,
    host: str,
    port: int,
    api_key: str | None,
    glossary: Sequence[str] = (),
    memory: Sequence[str] = (),
    fast: bool = False,
    cors: Sequence[str] = (),
    device: str,
    precision: str,
    threads: int | None,
    reporter: Reporter,
) -> None:
    """Serves until Ctrl-C or SIGTERM."""
    require(
        "nmt serve", starlette="starlette", uvicorn="uvicorn", python_multipart="python-multipart"
    )
    if api_key is not None:
        api_key = api_key.strip()
    if api_key == "":
        raise OptionError(
            "The API key is empty. Give one, or leave --api-key out and unset NMT_API_KEY."
        )
    origins = [_as_origin(each) for each in cors]

    from nmt_cli.server.app import make_app
    from nmt_cli.server.listening import listen, serve_on
    from nmt_cli.server.resources import add_resources
    from nmt_cli.server.routing import Router, load_translators

    use_threads(threads)
    with listen(host, port) as socket:
        router = Router(load_translators(models, device, precision, reporter), fast)
        add_resources(router, glossary, memory, reporter)
        app = make_app(router, api_key, origins)
        serve_on(socket, app, router.describe(), bool(api_key), reporter)


def _as_origin(given: str) -> str:
    """Spells an address as a browser sends it, since no other spelling would ever match."""
    if given == "*":
        return given
    origin = given.lower().removesuffix("/")
    match = _ORIGIN.fullmatch(origin)
    if not match:
        raise OptionError(
            f"--cors takes * or an origin with no path, such as https://example.org, not {given!r}."
        )
    return origin.removesuffix(_USUAL_PORTS.get(match["scheme"], ""))
