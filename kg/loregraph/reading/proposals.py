"""Reading a world's documents for proposals, and keeping those in step with the book."""

from collections.abc import Collection, Iterable, Sequence
from uuid import UUID, uuid5

from loregraph.canon.names import linker_for
from loregraph.canon.proposals import Decisions, Pending
from loregraph.chat import Chat
from loregraph.errors import Invalid, Unavailable
from loregraph.ledger.change import Change
from loregraph.ledger.collector import collector_paused
from loregraph.ledger.ledger import Ledger
from loregraph.lore.analysis import Strategy
from loregraph.lore.document import DocumentRecord, Manuscript, reading_order
from loregraph.lore.entity import Entity
from loregraph.lore.linking import Linker
from loregraph.lore.names import fold
from loregraph.lore.proposal import ProposalRecord, Read, ReadingMark, Suggestion
from loregraph.reading.llm import ModelReader, digest
from loregraph.reading.parser import Parser
from loregraph.reading.repeats import Repeats
from loregraph.reading.statements import PatternReader, StatementReader
from loregraph.reading.story import Story
from loregraph.reading.suggestions import Suggestions, gist

_COUNTS = ("confidence", "mentions", "evidence")


class Proposals(Decisions):
    """A book is read before the writer lock is taken, so the world goes on answering."""

    def __init__(self, ledger: Ledger, chat: Chat, parser: Parser) -> None:
        super().__init__(ledger)
        self._chat, self._parser = chat, parser

    @property
    def can_use_llm(self) -> bool:
        return self._chat.configured

    def read(
        self, document_ids: Collection[str] | None = None, strategy: Strategy = "pattern"
    ) -> Read:
        """Propose the cast and the facts of some documents, by default all. Canon is not changed.

        Only what has changed since it was last read is parsed again, or sent to a language model.
        """
        if strategy not in ("pattern", "llm"):
            raise Invalid(f"“{strategy}” is no way to read a text. Use `pattern` or `llm`.")
        ledger = self._ledger
        marks = {mark.document_id: set(mark.digests) for mark in ledger.every(ReadingMark)}
        every = sorted(ledger.every(DocumentRecord), key=reading_order)
        asked = {d.id for d in every}
        if document_ids is not None:
            asked = {ledger.one(DocumentRecord, id).id for id in document_ids}
        # What has been read before helps to tell who is who.
        documents = [d for d in every if d.id in asked or d.id in marks]
        manuscripts = ledger.get(Manuscript, [d.manuscript_id for d in documents])
        sources = [manuscripts[d.manuscript_id].text for d in documents]
        words = {True: 0, False: 0}
        for document, source in zip(documents, sources, strict=True):
            is_new = digest(strategy, source) not in marks.get(document.id, ())
            words[is_new] += len(source.split()) * (document.id in asked)
        with ledger.working(), collector_paused():
            story = Story(ledger, sources, *_decided(Pending(ledger), linker_for(self._ledger)))
            found, reader = (
                Suggestions(story, documents, ledger.rulebook),
                PatternReader(ledger, self._parser, story.texts),
            )
            for number, text in enumerate(story.texts):
                ledger.report("Reading statements", number, len(documents))
                found.take(number, reader.read(text, story.cast), "pattern")
        failure = None
        with ledger.working():
            for number, document in enumerate(documents):
                done = marks.setdefault(document.id, set())
                try:
                    if strategy == "llm" and document.id in asked:
                        ledger.report("Asking the language model", number, len(documents))
                        model: StatementReader = ModelReader(ledger, self._chat, done)
                        found.take(number, model.read(story.texts[number], story.cast), "llm")
                except Unavailable as error:
                    if not self._chat.configured:
                        raise
                    failure = f"{error} It stopped in “{document.title}”."
                    break
                done.update([digest(strategy, sources[number])] if document.id in asked else [])
        with ledger.changing() as change:
            created = _ProposalUpdate(
                ledger, change, dict(zip((d.id for d in documents), sources, strict=True))
            ).run(found.all())
            _mark(change, marks.items())
            ledger.commit(change)
        if failure:
            raise Unavailable(
                f"{failure} What was read before that is kept, with {created:,} new proposals. "
                "Read again to go on from there."
            )
        return Read(
            words_read=words[True],
            words_unchanged=words[False],
            proposals_created=created,
            proposals_open=self.page(limit=0).total,
            reader=strategy,
            not_checked=self._not_checked(story, reader.has_parse),
        )

    def _not_checked(self, story: Story, has_parse: bool) -> list[str]:
        vocabulary, lacking = story.vocabulary, []
        if not has_parse:
            lacking.append(
                "Facts were read only where their words stand side by side, as in “her red hair”. "
                f"{self._parser.why_missing}"
            )
        terms = {
            "kin": vocabulary.nouns,
            "appearance": vocabulary.bearers,
            "gender": vocabulary.gender,
            "age": vocabulary.age,
        }
        if absent := [name for name, term in terms.items() if not term]:
            lacking.append(
                f"This world's ontology has no words for {', '.join(absent)}, so none was looked "
                "for. `loregraph ontology upgrade` adds them."
            )
        return lacking


def _decided(pending: Pending, linker: Linker) -> tuple[list[Entity], dict[str, str]]:
    """The entities as the author's decisions have shaped them, and each proposed name's id."""
    shaped, earlier = dict[str, Entity](), dict[str, str]()
    for id, record in pending.of_entity.items():
        earlier |= dict.fromkeys(map(fold, record.names_as_read), id)
        if record.mended and record.status == "open" and (entity := pending.entity(id)):
            shaped[entity.id] = entity
        elif record.entity and record.status != "open" and (entity := pending.in_canon(id)):
            # The book may still use a name that canon has since changed.
            entity = shaped.get(entity.id, entity)
            names = (*record.entity.names, record.names_as_read[0])
            former = [name for name in names if name not in _found(linker, name)]
            shaped[entity.id] = entity.but(aliases=(*entity.aliases, *former))
    return list(shaped.values()), earlier


def _found(linker: Linker, text: str) -> list[str]:
    return [text[link.start : link.end] for link in linker.find(text)]


class _ProposalUpdate:
    """What the author has decided or mended stays. The rest becomes what the book now says."""

    def __init__(self, ledger: Ledger, change: Change, texts: dict[str, str]) -> None:
        self._ledger, self._change, self._texts = ledger, change, texts
        self._pending = Pending(change)

    def run(self, suggestions: Iterable[Suggestion]) -> int:
        pending, change = self._pending, self._change
        found: Sequence[Suggestion] = list(suggestions)
        stored = {self._key(record, as_read=True): record for record in pending.records.values()}
        stored = {self._key(record): record for record in pending.records.values()} | stored
        claims = [pending.current(each.claim) for each in found if each.claim]
        in_canon = {id for claim in claims for id in claim.entity_ids if pending.in_canon(id)}
        repeats = Repeats(self._ledger, [c for c in claims if in_canon.issuperset(c.entity_ids)])
        seen, created = set(), 0
        for each in found:
            claim, old = each.claim and pending.current(each.claim), stored.get(self._key(each))
            if claim and in_canon.issuperset(claim.entity_ids) and repeats.of(claim):
                continue
            names = each.entity.names if each.entity else tuple(filter(None, [each.alias]))
            fields = vars(each) | {"names_as_read": names, "claim_as_read": each.claim}
            if old is None:
                old = stored[self._key(each)] = change.mint(ProposalRecord, **fields)
                if pending.is_live(old) and not self._is_settled(each):
                    pending.put(change, old)
                    created += 1
            elif old.status == "open" and old.id not in seen and old.id in pending.records:
                new = old.but(
                    **({name: fields[name] for name in _COUNTS} if old.mended else fields)
                )
                if new != old:
                    pending.put(change, new)
            seen.add(old.id)
        for record in list(pending.records.values()):
            if record.id not in seen and record.status == "open" and self._has_lapsed(record):
                change.put(record.but(deleted=True))
        return created

    def _key(self, each: Suggestion, as_read: bool = False) -> tuple[str, ...]:
        pending, claim, alias = self._pending, each.claim, each.alias
        if as_read and isinstance(each, ProposalRecord):
            claim, alias = each.claim_as_read, each.alias and each.names_as_read[0]
        if claim:
            return gist(pending.current(claim), self._change.rulebook)
        return ("alias", fold(alias)) if alias else ("entity", each.entity_id or "")

    def _is_settled(self, each: Suggestion) -> bool:
        """Whether the author has turned a name down, by rejecting it or by taking it away."""
        name = fold(each.entity.canonical_name if each.entity else each.alias or "")
        return each.kind != "claim" and any(
            name in map(fold, record.names_as_read)
            and (record.status == "rejected" or (each.alias and record.entity_id == each.entity_id))
            for record in self._pending.of_entity.values()
        )

    def _has_lapsed(self, record: ProposalRecord) -> bool:
        """What a language model found is not found again, so it stands while its words do."""
        if record.reader == "llm":
            return not any(
                each.text in self._texts.get(each.document_id, "") for each in record.evidence
            )
        return not record.mended


def _mark(change: Change, marks: Iterable[tuple[str, set[str]]]) -> None:
    for document_id, done in marks:
        id, digests = str(uuid5(UUID(document_id), "reading")), tuple(sorted(done))
        old = change.get(ReadingMark, [id]).get(id)
        if old is None:
            change.create(ReadingMark, id, document_id=document_id, digests=digests)
        elif old.digests != digests:
            change.put(old.but(digests=digests))
