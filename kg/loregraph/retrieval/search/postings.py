"""The tantivy index of one kind: it keeps the records, and picks the candidates by BM25."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import cast

import tantivy
from tantivy import FieldType, Occur, Query

from loregraph.retrieval.search.entries import Filter
from loregraph.retrieval.search.records import (
    FIRST_DAY,
    LAST_DAY,
    NAME_MARK,
    SEQUENCES,
    Analysis,
    Record,
    within_days,
)
from loregraph.retrieval.search.scoring import NAME_WEIGHT, Boosts, rarity

Clause = tuple[Occur, Query]

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("public", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("private", tokenizer_name="whitespace", index_option="freq")
    .add_integer_field("serial", stored=True, indexed=True, fast=True)
    .add_integer_field("order", fast=True)
    .add_integer_field("sequence", fast=True)
    .add_integer_field("start", fast=True)
    .add_integer_field("end", fast=True)
    .add_integer_field("label", indexed=True)
    .add_integer_field("about", indexed=True)
    .add_bytes_field("record", stored=True)
    .build()
)
# Every document has this label. Its frequency counts deleted ones too, as tantivy's BM25 does.
_EVERY = 0
_MAX_COUNTS = 16384
_WRITER_BYTES = 64_000_000


class Postings:
    """Documents are known by serial numbers. A commit is not searched until `reload`."""

    def __init__(self, folder: Path | None) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        # Sorted segments yield tied documents in nearly the right order, which keeps `best` quick.
        path = str(folder) if folder else None
        self._index = tantivy.Index(_SCHEMA, path, sort_by_field="order")
        self._index.config_reader("manual")
        self.reload()

    def records(self) -> Iterator[tuple[int, Record]]:
        limit = max(1, self._searcher.num_docs)
        for _, address in self._searcher.search(Query.all_query(), limit).hits:
            document = self._searcher.doc(address)
            yield document["serial"][0], Record.from_bytes(document["record"][0])

    def commit(self, added: Mapping[int, Analysis], removed: Iterable[int]) -> None:
        writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        writer.delete_documents_by_query(Query.term_set_query(_SCHEMA, "serial", list(removed)))
        for serial, analysis in added.items():
            writer.add_document(_document(serial, analysis))
        writer.commit()
        # With no merge left running, the files stay as they are until the next commit.
        writer.wait_merging_threads()

    def reload(self) -> None:
        self._index.reload()
        self._searcher = self._index.searcher()
        self._counts: dict[Hashable, int] = {}

    def count(self, term: str, where: Filter) -> int:
        """How many documents pass the filter's labels and day, and have the term."""
        groups = tuple(map(frozenset, [where.excluded, where.required, *where.any_of]))
        key = term, groups, where.day, where.private
        if key not in self._counts:
            if len(self._counts) > _MAX_COUNTS:
                self._counts.clear()
            fields = [_term(field, term) for field in self._fields(term, where.private)]
            query = _any(fields)
            if narrowing := _narrowing(where):
                query = Query.boolean_query([(Occur.Must, query), *narrowing])
            self._counts[key] = self._searcher.search(query, 1).count if fields else 0  # type: ignore[attr-defined]
        return self._counts[key]

    def best(
        self,
        weights: Mapping[str, float],
        boosts: Boosts,
        where: Filter,
        admits: Callable[[int], bool],
        count: int,
    ) -> list[int]:
        """The serials of the best matches that `admits`. Ties go by order, not by segment."""
        wanted = _any([*self._worded(weights, where.private), *map(_boosted, boosts)])
        found: dict[int, tuple[int, int]] = {}
        limit, bound = 3 * count, LAST_DAY
        tie_break = "order" if where.ranked else "sequence"
        # Most filters pass most documents, and tantivy is much quicker with none: try that first.
        narrowing: list[Clause] | None = None
        earlier: list[Clause] = []
        while True:
            clauses = [*(narrowing or []), *earlier]
            query = Query.boolean_query([(Occur.Must, wanted), *clauses]) if clauses else wanted
            hits = self._ranked(query, limit, tie_break)
            found |= {serial: place for serial, place in hits if admits(serial)}
            best = sorted(found, key=found.__getitem__)[:count]
            if len(hits) < limit:
                return best
            if len(best) == count:
                cost, order = found[best[-1]]
                if hits[-1][1][0] > cost:
                    return best
                if order < bound:
                    # More documents tie than were fetched. Only earlier ones can still get in.
                    bound, earlier = order, [_required(_between(tie_break, 0, order))]
                    continue
            if narrowing is None:
                narrowing = _narrowing(where)
            else:
                limit *= 4

    def _ranked(
        self, query: Query, limit: int, tie_break: str
    ) -> list[tuple[int, tuple[int, int]]]:
        """Serials, best first, each with its negated score in thousandths and its order."""
        hits = self._searcher.search(query, limit, count=False).hits
        addresses = [address for _, address in hits]
        costs = [int(-1000 * score) for score, _ in hits]
        places = zip(costs, self._values(tie_break, addresses), strict=True)
        return list(zip(self._values("serial", addresses), places, strict=True))

    def _worded(self, weights: Mapping[str, float], private: bool) -> Iterator[Query]:
        documents = self._searcher.doc_freq("label", _EVERY)
        for term, weight in weights.items():
            for field, frequency in self._fields(term, private).items():
                # Tantivy's own rarity counts what the reader may not see: divide it out.
                yield Query.boost_query(_term(field, term), weight / rarity(frequency, documents))
            if named := [
                _term(f, NAME_MARK + term) for f in self._fields(NAME_MARK + term, private)
            ]:
                yield Query.const_score_query(_any(named), weight * NAME_WEIGHT)

    def _fields(self, term: str, private: bool) -> dict[str, int]:
        """The fields in which a term occurs, and in how many documents."""
        fields = ["public", "private"] if private else ["public"]
        counts = {field: self._searcher.doc_freq(field, term) for field in fields}
        return {field: count for field, count in counts.items() if count}

    def _values(self, field: str, addresses: list[tantivy.DocAddress]) -> list[int]:
        return cast(list[int], self._searcher.fast_field_values(field, addresses))


def _narrowing(where: Filter) -> list[Clause]:
    groups = [*([label] for label in where.required), *where.any_of]
    clauses = [_required(_keyed("label", group)) for group in groups]
    if where.excluded:
        clauses.append((Occur.MustNot, _keyed("label", where.excluded)))
    if where.day is not None:
        day = within_days(where.day)
        clauses.append((Occur.MustNot, _between("start", day + 1, LAST_DAY)))
        clauses.append((Occur.MustNot, _between("end", FIRST_DAY, day)))
    return clauses


def _document(serial: int, analysis: Analysis) -> tantivy.Document:
    record = analysis.record
    document = tantivy.Document()
    document.add_text("public", analysis.public_terms)
    document.add_text("private", analysis.private_terms)
    document.add_integer("serial", serial)
    document.add_integer("order", record.order)
    document.add_integer("sequence", record.order % SEQUENCES)
    document.add_integer("start", record.start)
    document.add_integer("end", record.end)
    document.add_integer("label", _EVERY)
    for label in record.labels:
        document.add_integer("label", _key(label))
    for entity in record.about:
        document.add_integer("about", _key(entity))
    document.add_bytes("record", record.to_bytes())
    return document


@lru_cache(maxsize=16384)
def _key(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _term(field: str, value: str | int) -> Query:
    return Query.term_query(_SCHEMA, field, value, "freq")


def _keyed(field: str, texts: Iterable[str]) -> Query:
    return _any([_term(field, _key(text)) for text in texts])


def _boosted(choices: Sequence[tuple[float, list[str]]]) -> Query:
    return Query.disjunction_max_query(
        [Query.const_score_query(_keyed("about", entities), bonus) for bonus, entities in choices]
    )


def _between(field: str, first: int, last: int) -> Query:
    return Query.range_query(_SCHEMA, field, FieldType.Integer, first, last)


def _any(queries: list[Query]) -> Query:
    if len(queries) == 1:
        return queries[0]
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _required(query: Query) -> Clause:
    return Occur.Must, Query.const_score_query(query, 0)
