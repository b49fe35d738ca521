"""An app served in this process, where a test can reach into it."""

import threading
import time
from contextlib import contextmanager

import uvicorn


@contextmanager
def served(app, **config):
    """Yields the URL of a free loopback port. `config` is uvicorn's."""
    config = config or {"log_config": None, "timeout_keep_alive": 600}
    server = uvicorn.Server(uvicorn.Config(app, port=0, **config))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    while not server.started:
        assert thread.is_alive()
        time.sleep(0.01)
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()
