"""A real server on loopback, in a thread of this process."""

import threading
from contextlib import contextmanager

from nmt_cli.server.app import make_app
from nmt_cli.server.listening import Server, listen
from nmt_cli.server.routing import Router


@contextmanager
def serving(translators, api_key=None, origins=()):
    """Takes translators or a router, and yields the port."""
    router = translators if isinstance(translators, Router) else Router(translators)
    server = Server(make_app(router, api_key, origins), log_config=None)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join(30)
            assert not thread.is_alive()
