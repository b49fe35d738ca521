"""The records of one kind in memory, as columns that a filter can sweep at once."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from loregraph.retrieval.search.entries import Filter
from loregraph.retrieval.search.records import Record, within_days

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]


class Table:
    """A row is never used twice: a changed record takes a new one, and the old one dies."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.rows: dict[str, int] = {}
        self._alive = array("b")
        self._starts, self._ends, self._orders = array("q"), array("q"), array("q")
        self._lengths = array("q"), array("q")
        self._labelled: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._about: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, record: Record) -> int:
        row = len(self._alive)
        self.records[row] = record
        self.rows[record.id] = row
        self._alive.append(True)
        self._starts.append(record.start)
        self._ends.append(record.end)
        self._orders.append(record.order)
        for lengths, codes in zip(self._lengths, record.codes, strict=True):
            lengths.append(len(codes) // 4)
        for label in record.labels:
            self._labelled[label].append(row)
        for entity in record.about:
            self._about[entity].append(row)
        return row

    def remove(self, row: int) -> None:
        del self.rows[self.records.pop(row).id]
        self._alive[row] = False

    def admitted(self, where: Filter) -> Mask:
        """For each row, whether it passes the filter."""
        mask = np.array(self._alive, dtype=np.bool_)
        for group in [*([label] for label in where.required), *where.any_of]:
            mask &= self._listed(self._labelled, group)
        if where.excluded:
            mask &= ~self._listed(self._labelled, where.excluded)
        if where.day is not None:
            day = within_days(where.day)
            mask &= (np.asarray(self._starts) <= day) & (day < np.asarray(self._ends))
        if where.ids is not None:
            allowed = np.zeros_like(mask)
            allowed[[row for row in map(self.rows.get, where.ids) if row is not None]] = True
            mask &= allowed
        return mask

    def about(self, entities: Iterable[str]) -> Mask:
        """For each row, whether it is about any of these entities."""
        return self._listed(self._about, entities)

    def orders(self, rows: Rows) -> NDArray[np.int64]:
        return np.asarray(self._orders)[rows]

    def total_length(self, mask: Mask, private: bool) -> int:
        return int(np.einsum("i,i->", np.asarray(self._lengths[private]), mask))

    def codes(self, rows: Rows, private: bool) -> list[bytes]:
        return [self.records[row].codes[private] for row in rows.tolist()]

    def best(self, rows: Rows, scores: Scores, count: int) -> Rows:
        """Where in `rows` the highest scores above zero are: best first, ties in their order."""
        # Sums of the same parts can differ in their last bits, and must still tie.
        scores = scores.round(6)
        cut = np.partition(scores, -count)[-count] if len(scores) > count else 0
        places = np.flatnonzero((scores >= cut) & (scores > 0))
        return places[np.lexsort((self.orders(rows[places]), -scores[places]))[:count]]

    def _listed(self, lists: Mapping[str, "array[int]"], keys: Iterable[str]) -> Mask:
        mask = np.zeros(len(self._alive), dtype=np.bool_)
        for key in keys:
            if key in lists:
                mask[np.asarray(lists[key])] = True
        return mask
