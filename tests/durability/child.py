"""`loregraph serve` in a process of its own, forked from one that has done the imports."""

import json
import multiprocessing
import sys
from contextlib import contextmanager

import httpx

LARGE = 1500
"""The child takes a write of this many triples for a large one."""

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["loregraph_api.http.app", "uvicorn", "pyshacl", "pytest"])


def _serve(folder, pipe):
    from loregraph.store import embedded
    from loregraph_api import cli

    embedded.BULK_TRIPLES, embedded._TRIPLES_PER_LOAD = LARGE, LARGE // 2
    sys.argv[1:] = ["serve", "--data", str(folder), "--port", "0", "--json", "--embeddings", "off"]
    with open(pipe.fileno(), "w", closefd=False) as sys.stdout:
        cli.main()


@contextmanager
def serving(folder):
    """Yields the process and a client. The process ends by `kill -9`."""
    ours, theirs = _PROCESSES.Pipe(duplex=False)
    process = _PROCESSES.Process(target=_serve, args=(folder, theirs))
    process.start()
    theirs.close()
    try:
        with ours, open(ours.fileno(), closefd=False) as output:
            url = json.loads(output.readline())["url"]
            with httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False) as client:
                yield process, client
    finally:
        process.kill()
        process.join()
