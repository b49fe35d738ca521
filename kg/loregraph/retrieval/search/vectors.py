"""Search by meaning: an entry's average vector nominates it, and its best passages score it."""

import textwrap

import numpy as np

from loregraph.retrieval.search.model import SCALE, Quantised, quantise
from loregraph.retrieval.search.table import Mask, Rows, Scores
from loregraph.retrieval.search.words import sentences

_WINDOW = 3
_MAX_SENTENCE = 600


def passages(text: str) -> list[str]:
    """What is embedded of a text: each sentence, then as many windows, one around each."""
    # Text with no full stops would otherwise be cut off at the model's limit.
    lines = [
        line
        for sentence in sentences(text)
        for line in (
            textwrap.wrap(sentence, _MAX_SENTENCE) if len(sentence) > _MAX_SENTENCE else [sentence]
        )
    ]
    starts = (max(0, min(place - 1, len(lines) - _WINDOW)) for place in range(len(lines)))
    return lines + [" ".join(lines[start : start + _WINDOW]) for start in starts]


class Vectors:
    """The embeddings of a table's rows, as far as they have arrived."""

    def __init__(self) -> None:
        self.passages: dict[int, Quantised] = {}
        self._averages: Quantised = np.zeros((0, 0), dtype=np.int8)

    def put(self, row: int, vectors: Quantised) -> None:
        if row >= len(self._averages):
            grown = np.zeros((row + row // 4 + 64, vectors.shape[1]), dtype=np.int8)
            grown[: len(self._averages), : self._averages.shape[1]] = self._averages
            self._averages = grown
        self._averages[row] = quantise(vectors.mean(axis=0))
        self.passages[row] = vectors

    def rough(self, question: Quantised, admitted: Mask) -> tuple[Rows, Scores]:
        """The admitted rows, and how like the question each is on average."""
        rows = np.flatnonzero(admitted[: len(self._averages)])
        return rows, _cosines(self._averages[rows], question) if len(rows) else np.zeros(0)

    def similarities(self, question: Quantised, rows: Rows) -> Scores:
        """The mean of each row's best sentence and best window. NaN where it has no vectors."""
        scores = np.full(len(rows), np.nan)
        found = {
            at: self.passages[row] for at, row in enumerate(rows.tolist()) if row in self.passages
        }
        if found:
            cosines = _cosines(np.concatenate(list(found.values())), question)
            halves = np.repeat([len(vectors) // 2 for vectors in found.values()], 2)
            best = np.maximum.reduceat(cosines, halves.cumsum() - halves)
            scores[list(found)] = best.reshape(-1, 2).mean(axis=1).clip(0, 1)
        return scores

    def kinship(self, rows: Rows, leaders: Rows) -> Scores:
        """How like the leaders each row is, on average. NaN where it has no vectors."""
        scores = np.full(len(rows), np.nan)
        known = np.array([row in self.passages for row in rows.tolist()], dtype=np.bool_)
        examples = [self._averages[row] for row in leaders.tolist() if row in self.passages]
        if examples:
            averages = self._averages[rows[known]]
            scores[known] = np.mean([_cosines(averages, each) for each in examples], axis=0)
        return scores.clip(0, 1)


def _cosines(vectors: Quantised, question: Quantised) -> Scores:
    # Unlike `@`, einsum converts the bytes piece by piece, and starts no threads.
    products = np.einsum("ij,j->i", vectors, question.astype(np.float32))
    cosines: Scores = products.astype(np.float64) / SCALE**2
    return cosines
