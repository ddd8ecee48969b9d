"""A real server on loopback, in a thread of this process."""

import threading
from contextlib import contextmanager

import uvicorn

from nmt_cli.server.app import make_app
from nmt_cli.server.listening import listen


@contextmanager
def serving(translators, api_key=None):
    """Yields its port."""
    server = uvicorn.Server(uvicorn.Config(make_app(translators, api_key), log_config=None))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join(30)
