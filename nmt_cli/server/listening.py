"""The socket, uvicorn on it, and how it stops."""

import asyncio
import gc
import ipaddress
import signal
import socket
import time
from types import FrameType
from typing import Any

import uvicorn
from starlette.applications import Starlette

from nmt_cli.callbacks import Reporter
from nmt_cli.errors import NmtError
from nmt_cli.server.batcher import Batcher

GRACE_SECONDS = 5  # A server that is stopping, and has nothing to translate, waits this long.
_POLL_SECONDS = 0.1


def listen(host: str, port: int) -> socket.socket:
    """Opens the socket. This comes before the models load, so a port in use is known at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError, ValueError) as error:
        reason = str(getattr(error, "strerror", None) or error).split(" (while")[0]
        raise NmtError(
            f"Cannot listen on {host}, port {port}: {reason}.\nChoose another --host or --port."
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_on(
    listener: socket.socket, app: Starlette, what: str, has_key: bool, reporter: Reporter
) -> None:
    """Serves until Ctrl-C or SIGTERM, and then until what was accepted is answered."""
    server = Server(app, log_level="warning")
    for number in (signal.SIGINT, signal.SIGTERM):  # One may come before uvicorn listens for it.
        signal.signal(number, server.handle_exit)
    gc.freeze()  # Otherwise each full collection stops all requests to walk over torch's objects.
    host, port = listener.getsockname()[:2]
    if not has_key and not ipaddress.ip_address(host).is_loopback:
        reporter.warn("Anyone who can reach this machine may translate. --api-key limits that.")
    shown_host = f"[{host}]" if ":" in host else host
    reporter.note(f"Serving {what} at http://{shown_host}:{port}")
    server.run([listener])


class Server(uvicorn.Server):
    """When it stops, it waits for translations, but not for clients that have stalled."""

    def __init__(self, app: Starlette, **logging: Any) -> None:
        # By itself uvicorn takes httptools if that is installed. It is faster, but it loses the
        # body of a request that offers an upgrade to HTTP/2, as those of `curl --http2` do.
        config = uvicorn.Config(
            app, http="h11", ws="none", access_log=False, server_header=False, **logging
        )
        super().__init__(config)
        self._batcher: Batcher = app.state.batcher

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """The next Ctrl-C is left to the system, which ends the process at once."""
        self.should_exit = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        dropping = asyncio.create_task(self._drop_stalled_clients())
        await super().shutdown(sockets)
        dropping.cancel()

    async def _drop_stalled_clients(self) -> None:
        last_work = time.monotonic()
        while time.monotonic() - last_work < GRACE_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            if not self._batcher.is_idle:
                last_work = time.monotonic()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
