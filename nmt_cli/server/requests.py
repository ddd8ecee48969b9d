"""Reading a request: its body within limits, its fields, and whether its client is still there."""

import asyncio
import json
from collections.abc import Coroutine
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from nmt_cli.errors import NmtError
from nmt_cli.text.lines import checked_lines

Fields = dict[str, Any]
Result = TypeVar("Result")

MAX_BODY_BYTES = 1_000_000
MAX_FILE_BYTES = 10_000_000
MAX_ALTERNATIVES = 9
_ROOM_BESIDE_FILE = 10_000  # The form's other fields and its boundaries may take so many bytes.
_STALL_SECONDS = 60


class Upload(NamedTuple):
    name: str
    content: bytes


async def read_fields(request: Request) -> Fields:
    """Reads JSON or a form. A form may repeat q, which then becomes a list."""
    too_large = f"The request has over {MAX_BODY_BYTES:,} bytes. Send it in parts"
    bounded = _bounded(request, MAX_BODY_BYTES, too_large)
    body, content_type = await bounded.body(), request.headers.get("content-type", "")
    # The body is looked at too, since curl -d calls anything a form.
    if "json" in content_type or body.lstrip().startswith(b"{"):
        return _json_object(body)
    if content_type.startswith("multipart/"):
        form = await bounded.form(max_files=0)
    else:
        form = _utf8_form(body)
    fields: Fields = {**request.query_params, **form}
    if len(form.getlist("q")) > 1:
        fields["q"] = form.getlist("q")
    return fields


async def read_upload(request: Request) -> Fields:
    """Reads a form in which `file`, if it is a file, becomes an `Upload`."""
    too_large = f"The file has over {MAX_FILE_BYTES:,} bytes. Use nmt translate for it"
    bounded = _bounded(request, MAX_FILE_BYTES + _ROOM_BESIDE_FILE, too_large)
    async with bounded.form(max_files=1) as form:
        fields: Fields = {**request.query_params, **form}
        if isinstance(file := fields.pop("file", None), UploadFile):
            fields["file"] = Upload(file.filename or "", await file.read())
            if len(fields["file"].content) > MAX_FILE_BYTES:
                raise HTTPException(413, too_large)
    return fields


async def while_connected(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Cancels the work if the client leaves. The request's body must have been read."""
    time_limit = asyncio.timeout(None)
    watching = asyncio.create_task(_end_at_disconnection(request, time_limit))
    try:
        async with time_limit:
            return await work
    except TimeoutError:
        if time_limit.expired():
            raise ClientDisconnect from None
        raise
    finally:
        watching.cancel()


def required(fields: Fields, name: str) -> Any:
    if fields.get(name) is None:
        raise NmtError(f"Invalid request: missing {name} parameter")
    return fields[name]


def texts_in(fields: Fields) -> list[str]:
    texts = required(fields, "q")
    return checked_lines(texts if isinstance(texts, list) else [texts])


def is_html(fields: Fields) -> bool:
    format = fields.get("format") or "text"
    if format not in ("text", "html"):
        raise NmtError("Invalid request: format must be text or html")
    return format == "html"


def alternatives_in(fields: Fields) -> int:
    given = str(fields.get("alternatives") or 0)
    if given not in map(str, range(MAX_ALTERNATIVES + 1)):
        raise NmtError(f"Invalid request: alternatives must be from 0 to {MAX_ALTERNATIVES}")
    return int(given)


def _bounded(request: Request, most_bytes: int, too_large: str) -> Request:
    """Counts the bytes as they come, since a chunked body does not declare its length."""
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise HTTPException(413, too_large)
    received = 0

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(_STALL_SECONDS):
                message = await request.receive()
        except TimeoutError:
            fault = f"Nothing more of the request came for {_STALL_SECONDS} seconds"
            raise HTTPException(408, fault, {"Connection": "close"}) from None
        received += len(message.get("body", b""))
        if received > most_bytes:
            raise HTTPException(413, too_large)
        return message

    return Request(request.scope, receive)


async def _end_at_disconnection(request: Request, time_limit: asyncio.Timeout) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    time_limit.reschedule(0)


def _json_object(body: bytes) -> Fields:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise NmtError("Invalid request: the body is not a JSON object")
    return fields


def _utf8_form(body: bytes) -> FormData:
    """Starlette's own parser would read curl's unescaped UTF-8 as Latin-1."""
    try:
        return FormData(list(parse_qsl(body.decode(), keep_blank_values=True, errors="strict")))
    except UnicodeError:
        raise NmtError("Invalid request: the form is not in UTF-8") from None
