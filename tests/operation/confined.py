"""The `loregraph` command with a cap on its memory, and no way to call another host."""

import sys

MEMORY_CAP = 2 * 2**30


def forbid_calls(event, arguments):
    if event == "socket.connect":
        raise RuntimeError("The server tried to open a connection.")


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    sys.addaudithook(forbid_calls)

    from loregraph_api.cli import main

    main()
