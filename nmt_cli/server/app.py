"""The routes."""

import asyncio
import hmac
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Message

from nmt_cli.errors import NmtError
from nmt_cli.server.batcher import Batcher, BusyError
from nmt_cli.server.page import page_routes
from nmt_cli.server.routing import Router
from nmt_cli.text.lines import checked_lines
from nmt_cli.translation.translator import Translator

MAX_BODY_BYTES = 1_000_000
_MAX_ALTERNATIVES = 9


def make_app(translators: Sequence[Translator], api_key: str | None = None) -> Starlette:
    service = _Service(translators, api_key)
    return Starlette(
        routes=[
            *page_routes(),
            Route("/health", service.health),
            Route("/languages", service.languages, methods=["GET", "POST"]),
            Route("/translate", service.translate, methods=["POST"]),
        ],
        exception_handlers=dict.fromkeys(
            (HTTPException, NmtError, ClientDisconnect, Exception), _as_json
        ),
        lifespan=service.lifespan,
    )


class _Service:
    def __init__(self, translators: Sequence[Translator], api_key: str | None) -> None:
        self.router, self.api_key, self.batcher = Router(translators), api_key, Batcher()

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(self.batcher.run())
        yield
        task.cancel()

    async def health(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def languages(self, _: Request) -> Response:
        return JSONResponse(self.router.languages())

    async def translate(self, request: Request) -> Response:
        fields = await _fields(request)
        given = str(fields.get("api_key") or "").encode(errors="replace")
        if self.api_key and not hmac.compare_digest(given, self.api_key.encode(errors="replace")):
            raise HTTPException(403, "Invalid API key" if given else "Please give an api_key")
        texts, alternatives = _texts(fields), _alternatives(fields)
        source, target = (str(_required(fields, name)) for name in ("source", "target"))
        translator = self.router.translator_for(source, target)
        try:
            found = await self.batcher.translate(translator, texts, 1 + alternatives)
        except BusyError:
            raise HTTPException(
                429, "Too many requests are waiting", {"Retry-After": "1"}
            ) from None
        answer: dict[str, list[Any]] = {"translatedText": [each.text for each in found]}
        if alternatives:
            others = (dict.fromkeys(other.text for other in each.n_best or ()) for each in found)
            answer["alternatives"] = [list(texts)[1:] for texts in others]
        if source == "auto":  # nothing was detected: there was one model for this target
            assumed = {"confidence": 0, "language": translator.languages.source}
            answer["detectedLanguage"] = [assumed] * len(texts)
        is_batch = isinstance(fields["q"], list)
        return JSONResponse({key: value if is_batch else value[0] for key, value in answer.items()})


async def _fields(request: Request) -> dict[str, Any]:
    too_large = HTTPException(
        413, f"The request has over {MAX_BODY_BYTES:,} bytes. Send it in parts"
    )
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > MAX_BODY_BYTES:
            raise too_large
        return message

    bounded = Request(request.scope, receive)
    body = await bounded.body()
    # curl -d calls anything a form.
    if "json" in request.headers.get("content-type", "") or body.lstrip().startswith(b"{"):
        try:
            fields = json.loads(body)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise NmtError("Invalid request: the body is not a JSON object")
        return fields
    if request.headers.get("content-type", "").startswith("multipart/"):
        form = await bounded.form(max_files=0)
    else:  # Starlette would read curl's unescaped UTF-8 as Latin-1
        try:
            form = FormData(list(parse_qsl(body.decode(), keep_blank_values=True, errors="strict")))
        except UnicodeError:
            raise NmtError("Invalid request: the form is not in UTF-8") from None
    fields = {**request.query_params, **form}
    return fields | {"q": form.getlist("q")} if len(form.getlist("q")) > 1 else fields


def _required(fields: dict[str, Any], name: str) -> Any:
    if fields.get(name) is None:
        raise NmtError(f"Invalid request: missing {name} parameter")
    return fields[name]


def _texts(fields: dict[str, Any]) -> list[str]:
    if (fields.get("format") or "text") not in ("text", "html"):
        raise NmtError("Invalid request: format must be text or html")
    texts = _required(fields, "q")
    return checked_lines(texts if isinstance(texts, list) else [texts])


def _alternatives(fields: dict[str, Any]) -> int:
    given = str(fields.get("alternatives") or 0)
    if given not in map(str, range(_MAX_ALTERNATIVES + 1)):
        raise NmtError(f"Invalid request: alternatives must be from 0 to {_MAX_ALTERNATIVES}")
    return int(given)


async def _as_json(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, NmtError | ClientDisconnect):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "The server failed. Its log says why"}, 500)
