"""A progress bar for long work, on a terminal only."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from loregraph_api.cli.output import one_line, stderr
from loregraph_api.client.api import Api
from loregraph_api.failure import Failure


@contextmanager
def progress(world: Api, label: str) -> Iterator[None]:
    """Show the world's activity while the block runs."""
    if not sys.stderr.isatty():
        yield
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, TimeElapsedColumn(), console=stderr, transient=True)
    task, finished = bar.add_task(label, total=None), threading.Event()

    def follow() -> None:
        # If the server has gone, the request in hand will say so.
        with suppress(Failure):
            while not finished.wait(0.25):
                if now := world.get("/activity"):
                    stage, total = one_line(now["stage"]), now["total"] or None
                    bar.update(task, description=stage, completed=now["done"], total=total)

    follower = threading.Thread(target=follow, daemon=True)
    with bar:
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
