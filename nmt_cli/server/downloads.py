"""Translated files, which wait in memory for their clients under names that cannot be guessed."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import Response

from nmt_cli.server.batcher import BusyError
from nmt_cli.server.files import TranslatedFile

EXPIRY_SECONDS = 30 * 60
MAX_ARRIVING_FILES = 64  # Each takes space before its key can be checked, which is in its form.
MAX_UNPACKED_BYTES = 30_000_000  # of one file
MAX_BYTES_IN_WORK = MAX_UNPACKED_BYTES  # A parsed file takes many times its size in memory.
MAX_KEPT_BYTES, MAX_KEPT_FILES = 200_000_000, 10_000


class Downloads:
    """Only the event loop may use it."""

    def __init__(self) -> None:
        self._files: dict[str, TranslatedFile] = {}
        self._arriving_files = self._bytes_in_work = self._kept_bytes = 0

    @contextmanager
    def receiving(self) -> Iterator[None]:
        """Holds a place for an upload until all of it has come."""
        if self._arriving_files >= MAX_ARRIVING_FILES:
            raise BusyError
        self._arriving_files += 1
        try:
            yield
        finally:
            self._arriving_files -= 1

    @contextmanager
    def room_for(self, size: int) -> Iterator[None]:
        """Refuses a file before any work is spent on it, so that no translation is dropped."""
        if size > MAX_UNPACKED_BYTES:
            fault = f"The file unpacks to over {MAX_UNPACKED_BYTES:,} bytes"
            raise HTTPException(413, f"{fault}. Use nmt translate for it")
        is_full = self._kept_bytes >= MAX_KEPT_BYTES or len(self._files) >= MAX_KEPT_FILES
        if is_full or self._bytes_in_work + size > MAX_BYTES_IN_WORK:
            raise BusyError
        self._bytes_in_work += size
        try:
            yield
        finally:
            self._bytes_in_work -= size

    def keep(self, file: TranslatedFile) -> str:
        """Returns the name to ask for."""
        name = secrets.token_hex(16) + PurePath(file.name).suffix.lower()
        self._files[name] = file._replace(warnings=[])  # They were answered, and are not counted.
        self._kept_bytes += len(file.content)
        asyncio.get_running_loop().call_later(EXPIRY_SECONDS, self._forget, name)
        return name

    def response(self, name: str) -> Response:
        if name not in self._files:
            minutes = EXPIRY_SECONDS // 60
            raise HTTPException(404, f"There is no such file. Each is kept for {minutes} minutes")
        file = self._files[name]
        # A browser must save an HTML file, and never run it as a page of this server.
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        return Response(file.content, headers=headers, media_type="application/octet-stream")

    def _forget(self, name: str) -> None:
        self._kept_bytes -= len(self._files.pop(name).content)
