"""In whose name the present thread or task writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

SIGNATURE: ContextVar[str | None] = ContextVar("signature", default=None)


@contextmanager
def signed(name: str | None) -> Iterator[None]:
    """Every revision that is written inside the block has this name as its `written_by`."""
    before = SIGNATURE.set(name)
    try:
        yield
    finally:
        SIGNATURE.reset(before)
