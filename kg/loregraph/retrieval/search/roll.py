"""A large set of ids that changes a little at a time."""

from collections.abc import Iterable, Iterator


class Roll:
    """It logs each id that it is told of, so that whoever mirrors it need not read it all again.

    One thread may write while others read.
    """

    def __init__(self, ids: Iterable[str] = ()) -> None:
        self._ids = set(ids)
        self.log: list[str] = []

    def mark(self, id: str, present: bool) -> None:
        if present:
            self._ids.add(id)
        else:
            self._ids.discard(id)
        self.log.append(id)

    def __contains__(self, id: object) -> bool:
        return id in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._ids))

    def __len__(self) -> int:
        return len(self._ids)
