"""The socket, and uvicorn on it."""

import ipaddress
import signal
import socket

import uvicorn
from starlette.applications import Starlette

from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter


def listen(host: str, port: int) -> socket.socket:
    """Before the models load, so that a port in use is known at once."""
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
    """Until Ctrl-C or SIGTERM, and then until what was accepted is answered."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none"))
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises it again when it is done
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    host, port = listener.getsockname()[:2]
    if not has_key and not ipaddress.ip_address(host).is_loopback:
        reporter.warn("Anyone who can reach this machine may translate. --api-key limits that.")
    reporter.note(f"Serving {what} at http://{f'[{host}]' if ':' in host else host}:{port}")
    server.run([listener])
