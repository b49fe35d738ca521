"""Work that is done in the background, and only when there is some."""

import threading
from collections.abc import Callable


class Chore:
    """Done once, a little after it is first asked for, however often it is asked for meanwhile."""

    def __init__(self, work: Callable[[], None], delay: float) -> None:
        self._work, self._delay = work, delay
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def ask(self) -> None:
        with self._lock:
            if self._timer is None:
                self._timer = threading.Timer(self._delay, self._do)
                self._timer.start()

    def cancel(self) -> None:
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()

    def _do(self) -> None:
        # Cleared first: whatever is asked for from here on may come too late for this turn.
        with self._lock:
            self._timer = None
        self._work()
