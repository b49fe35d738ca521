"""The records of one kind in memory, as columns that a filter can sweep at once."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from loregraph.retrieval.search.entries import Filter
from loregraph.retrieval.search.records import SEQUENCES, Record, within_days
from loregraph.retrieval.search.roll import Roll

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]


_REMEMBERED_SETS, _REMEMBERED_SCANS = 64, 4
_WORTH_KEEPING = 32
_COMMON_LABEL = 1000


class Texts(NamedTuple):
    """The codes of some rows, laid end to end."""

    codes: NDArray[np.uint32]
    in_name: Mask
    lengths: NDArray[np.int64]

    def followed_by(self, more: "Texts") -> "Texts":
        return Texts(
            np.concatenate([self.codes, more.codes]),
            np.concatenate([self.in_name, more.in_name]),
            np.concatenate([self.lengths, more.lengths]),
        )


class Table:
    """A row is never used twice: a changed record takes a new one, and the old one dies."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.rows: dict[str, int] = {}
        self._alive = array("b")
        self._starts, self._ends, self._orders = array("q"), array("q"), array("q")
        self._lengths = array("q"), array("q")
        self._total_lengths = [0, 0]
        self._codes: tuple[list[bytes], list[bytes]] = [], []
        self._id_sets: dict[frozenset[str], tuple[Rows, int]] = {}
        self._rolls: WeakKeyDictionary[Roll, tuple[Mask, int]] = WeakKeyDictionary()
        self._scans: dict[tuple[bytes, bool], Texts] = {}
        self._labelled: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._label_masks: dict[str, tuple[Mask, int]] = {}
        self._about: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, record: Record) -> int:
        row = len(self._alive)
        self.records[row] = record
        self.rows[record.id] = row
        self._alive.append(True)
        self._starts.append(record.start)
        self._ends.append(record.end)
        self._orders.append(record.order)
        for private, codes in enumerate(record.codes):
            self._codes[private].append(codes)
            self._lengths[private].append(len(codes) // 4)
            self._total_lengths[private] += len(codes) // 4
        for label in record.labels:
            self._labelled[label].append(row)
        for entity in record.about:
            self._about[entity].append(row)
        return row

    def remove(self, row: int) -> None:
        del self.rows[self.records.pop(row).id]
        self._alive[row] = False
        for codes in self._codes:
            codes[row] = b""

    def admitted(self, where: Filter) -> Mask:
        """For each row, whether it passes the filter."""
        return self.narrowed(self.labelled(where), where)

    def labelled(self, where: Filter) -> Mask:
        """For each row, whether it passes the filter's labels and day."""
        mask = np.array(self._alive, dtype=np.bool_)
        for group in [*([label] for label in where.required), *where.any_of]:
            mask &= self._with_any(group)
        if where.excluded:
            mask &= ~self._with_any(where.excluded)
        if where.day is not None:
            day = within_days(where.day)
            mask &= (np.asarray(self._starts) <= day) & (day < np.asarray(self._ends))
        return mask

    def narrowed(self, mask: Mask, where: Filter) -> Mask:
        """Those of some rows that the filter's sets of ids allow."""
        if where.ids is not None:
            mask = mask & (self._among(where.ids) | self._among(where.also))
        return mask & ~self._among(where.without) if where.without else mask

    def about(self, entities: Iterable[str]) -> Mask:
        """For each row, whether it is about any of these entities."""
        return self._listed(self._about, entities)

    def orders(self, rows: Rows, ranked: bool) -> NDArray[np.int64]:
        orders: NDArray[np.int64] = np.asarray(self._orders)[rows]
        return orders if ranked else orders % SEQUENCES

    def total_length(self, mask: Mask, private: bool) -> int:
        lengths = np.asarray(self._lengths[private])
        if 2 * np.count_nonzero(mask) < len(mask):
            return int(lengths[np.flatnonzero(mask)].sum())
        return self._total_lengths[private] - int(lengths[np.flatnonzero(~mask)].sum())

    def texts(self, rows: Rows, private: bool) -> Texts:
        joined = b"".join(map(self._codes[private].__getitem__, rows.tolist()))
        codes = np.frombuffer(joined, dtype=np.uint32)
        in_name = (codes.astype(np.uint8) & 1).view(np.bool_)
        return Texts(codes & ~np.uint32(1), in_name, np.asarray(self._lengths[private])[rows])

    def scan(self, rows: Rows, private: bool) -> Texts:
        """As `texts`, but kept for the next question, which is often from the same reader."""
        key = rows.tobytes()
        # A write adds a row at the end, so an earlier scan is often the start of this one.
        starts = [old for old, p in self._scans if p == private and key.startswith(old)]
        if not starts:
            texts = self.texts(rows, private)
        else:
            texts = self._scans.pop((max(starts, key=len), private))
            if len(added := rows[len(texts.lengths) :]):
                texts = texts.followed_by(self.texts(added, private))
        if len(rows) > _WORTH_KEEPING:
            self._scans[key, private] = texts
        if len(self._scans) > _REMEMBERED_SCANS:
            del self._scans[next(iter(self._scans))]
        return texts

    def best(self, rows: Rows, scores: Scores, count: int, ranked: bool) -> Rows:
        """Where in `rows` the highest scores above zero are: best first, ties in their order."""
        # Sums of the same parts can differ in their last bits, and must still tie.
        scores = scores.round(6)
        cut = np.partition(scores, -count)[-count] if len(scores) > count else 0
        places = np.flatnonzero((scores >= cut) & (scores > 0))
        return places[np.lexsort((self.orders(rows[places], ranked), -scores[places]))[:count]]

    def _among(self, ids: Collection[str]) -> Mask:
        mask = np.zeros(len(self._alive), dtype=np.bool_)
        if isinstance(ids, Roll):
            self._mirror(ids, mask)
        elif ids:
            mask[self._rows_of(ids)] = True
        return mask

    def _mirror(self, roll: Roll, mask: Mask) -> None:
        """Fill in a roll's rows from the last time, and from what has changed since."""
        logged = len(roll.log)
        old, read = self._rolls.get(roll, (None, 0))
        if old is None:
            mask[[row for row in map(self.rows.get, roll) if row is not None]] = True
        else:
            mask[: len(old)] = old
            added = (self.records.get(row) for row in range(len(old), len(mask)))
            for id in [*roll.log[read:logged], *(record.id for record in added if record)]:
                if id in self.rows:
                    mask[self.rows[id]] = id in roll
        self._rolls[roll] = mask, logged

    def _rows_of(self, ids: Collection[str]) -> Rows:
        """The rows of these ids, perhaps with dead ones. A set seen lately is only topped up."""
        ids, size = frozenset(ids), len(self._alive)
        rows, seen = self._id_sets.pop(ids, (None, 0))
        if rows is None or size - seen > len(ids):
            found = [row for row in map(self.rows.get, ids) if row is not None]
            rows = np.array(found, dtype=np.intp)
        else:
            since = (row for row in range(seen, size) if row in self.records)
            found = [row for row in since if self.records[row].id in ids]
            rows = np.concatenate([rows, np.array(found, dtype=np.intp)])
        self._id_sets[ids] = rows, size
        if len(self._id_sets) > _REMEMBERED_SETS:
            del self._id_sets[next(iter(self._id_sets))]
        return rows

    def _with_any(self, labels: Collection[str]) -> Mask:
        common = {label for label in labels if len(self._labelled.get(label, ())) >= _COMMON_LABEL}
        mask = self._listed(self._labelled, set(labels) - common)
        for label in common:
            mask |= self._label_mask(label)
        return mask

    def _label_mask(self, label: str) -> Mask:
        """The rows that have a label. One seen lately is only topped up."""
        rows = self._labelled[label]
        mask, marked = self._label_masks.pop(label, (np.zeros(0, dtype=np.bool_), 0))
        if added := len(self._alive) - len(mask):
            mask = np.concatenate([mask, np.zeros(added, dtype=np.bool_)])
            mask[np.asarray(rows[marked:])] = True
        self._label_masks[label] = mask, len(rows)
        if len(self._label_masks) > _REMEMBERED_SETS:
            del self._label_masks[next(iter(self._label_masks))]
        return mask

    def _listed(self, lists: Mapping[str, "array[int]"], keys: Iterable[str]) -> Mask:
        mask = np.zeros(len(self._alive), dtype=np.bool_)
        for key in keys:
            if key in lists:
                mask[np.asarray(lists[key])] = True
        return mask
