"""Keeping a server's memory near to what it uses."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8
_ARENAS = 2


def share_memory_between_threads() -> None:
    """Call this before any thread starts.

    Glibc spreads threads over eight arenas for each core, and what is freed in one cannot serve
    another. The store's buffers are filled by each thread in turn, so every arena would grow to
    hold them.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)
