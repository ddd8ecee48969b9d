"""The routes, as LibreTranslate defines them."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt_cli.errors import NmtError
from nmt_cli.server import description, requests
from nmt_cli.server.batcher import Batcher, BusyError
from nmt_cli.server.detection import detect
from nmt_cli.server.downloads import Downloads
from nmt_cli.server.files import FileRequest, unpacked_size
from nmt_cli.server.grouping import Grouper
from nmt_cli.server.page import page_routes
from nmt_cli.server.routing import AUTO, Router
from nmt_cli.server.texts import TextRequest


def make_app(router: Router, api_key: str | None = None, origins: Sequence[str] = ()) -> Starlette:
    """Web pages from `origins` may read the answers."""
    service = _Service(router, api_key)
    routes = [
        Route("/translate", service.translate, methods=["POST"]),
        *page_routes(),
        Route("/health", service.health),
        Route("/spec", service.spec),
        Route("/frontend/settings", service.settings),
        Route("/languages", service.languages, methods=["GET", "POST"]),
        Route("/detect", service.detect, methods=["POST"]),
        Route("/translate_file", service.translate_file, methods=["POST"]),
        Route("/download_file/{filename}", service.download_file),
    ]
    cors = Middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=["Content-Disposition", "Retry-After"],
    )
    errors = (HTTPException, NmtError, BusyError, ClientDisconnect, Exception)
    app = Starlette(
        routes=routes,
        middleware=[cors] if origins else [],
        exception_handlers=dict.fromkeys(errors, _as_json),
        lifespan=service.lifespan,
    )
    app.state.batcher = service.batcher
    return app


class _Service:
    def __init__(self, router: Router, api_key: str | None) -> None:
        self._router, self._api_key = router, api_key
        self._languages = router.languages()
        self._downloads = Downloads()
        self.batcher = Batcher(router.is_continuous)
        self._grouper = Grouper(self.batcher)

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        grouping = asyncio.create_task(self._grouper.run())
        yield
        grouping.cancel()
        self.batcher.close()

    async def health(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def spec(self, _: Request) -> Response:
        return JSONResponse(description.spec())

    async def settings(self, _: Request) -> Response:
        has_key = self._api_key is not None
        return JSONResponse(description.frontend_settings(self._router.default, has_key))

    async def languages(self, _: Request) -> Response:
        return JSONResponse(self._languages)

    async def detect(self, request: Request) -> Response:
        fields = await requests.read_fields(request)
        self._check_key(fields)
        text = "\n".join(requests.texts_in(fields))
        codes = [language["code"] for language in self._languages]
        with self.batcher.admitting(len(text)):
            detection = await asyncio.to_thread(detect, text, codes)
        return JSONResponse([detection.as_json()])

    async def translate(self, request: Request) -> Response:
        fields = await requests.read_fields(request)
        self._check_key(fields)
        texts, alternatives = requests.texts_in(fields), requests.alternatives_in(fields)
        source, target = _direction_in(fields)
        is_html = requests.is_html(fields)
        work = TextRequest(self._router, texts, source, target, is_html, alternatives)
        with self.batcher.admitting(work.characters):
            answers = await requests.while_connected(request, self._grouper.answer(work))

        lists: dict[str, list[Any]] = {"translatedText": [answer.text for answer in answers]}
        if alternatives:
            lists["alternatives"] = [answer.alternatives for answer in answers]
        if source == AUTO:
            lists["detectedLanguage"] = [answer.detection.as_json() for answer in answers]
        if any(answer.warnings for answer in answers):
            lists["warnings"] = [answer.warnings for answer in answers]
        if isinstance(fields["q"], list):
            return JSONResponse(lists)
        return JSONResponse({key: only for key, [only] in lists.items()})

    async def translate_file(self, request: Request) -> Response:
        with self._downloads.receiving():
            fields = await requests.read_upload(request)
        self._check_key(fields)
        upload = requests.required(fields, "file")
        work = FileRequest(self._router, upload, *_direction_in(fields))
        size = await asyncio.to_thread(unpacked_size, upload)
        # Files have limits of their own, so that they cannot crowd out the texts.
        with self._downloads.room_for(size), self.batcher.admitting(characters=0):
            file = await requests.while_connected(request, self.batcher.run(work.answer))
        url = request.url_for("download_file", filename=self._downloads.keep(file))
        answer: dict[str, Any] = {"translatedFileUrl": str(url)}
        if file.warnings:
            answer["warnings"] = file.warnings
        return JSONResponse(answer)

    async def download_file(self, request: Request) -> Response:
        return self._downloads.response(request.path_params["filename"])

    def _check_key(self, fields: requests.Fields) -> None:
        """GNOME Dialect tells these two errors from others by their exact words."""
        if self._api_key is None:
            return
        given = str(fields.get("api_key") or "").strip()
        if not given:
            raise HTTPException(403, "Please contact the server operator to obtain an API key")
        keys = (key.encode(errors="replace") for key in (given, self._api_key))
        if not hmac.compare_digest(*keys):
            raise HTTPException(403, "Invalid API key")


def _direction_in(fields: requests.Fields) -> tuple[str, str]:
    return str(requests.required(fields, "source")), str(requests.required(fields, "target"))


async def _as_json(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, BusyError):
        return JSONResponse({"error": "Too many requests are waiting"}, 429, {"Retry-After": "1"})
    if isinstance(error, NmtError | ClientDisconnect):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "The server failed. Its log says why"}, 500)
