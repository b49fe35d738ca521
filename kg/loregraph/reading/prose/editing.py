"""Checking a book's continuity: running each kind of doubt, and saying what was not checked."""

import re
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple
from uuid import UUID, uuid5

from loregraph.ledger.collector import collector_paused
from loregraph.ledger.ledger import Ledger
from loregraph.lore.analysis import ChapterText, Dismissal, Doubt, Passage
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.prose import Span
from loregraph.lore.sentences import sentence
from loregraph.reading.doubts import CHECKS
from loregraph.reading.doubts.continuity import Continuity, Scene, Suspicion
from loregraph.reading.parser import Parser
from loregraph.reading.prose.review import cited
from loregraph.reading.statements import PatternReader
from loregraph.reading.story import Story
from loregraph.reading.text import Text, parse
from loregraph.retrieval.retrieval import Retrieval

_DISMISSALS = UUID("6d1f3a0c-52be-4a47-8f0b-3c9e7d24b1a5")
_LINE_END = re.compile(r"\r\n?|\n")
_LONGEST_QUOTED = 1200


class Doubted(NamedTuple):
    doubts: list[Doubt]
    dismissed: int
    sentences: int
    not_checked: list[str]


class Editor:
    def __init__(self, ledger: Ledger, retrieval: Retrieval, parser: Parser) -> None:
        self._ledger, self._retrieval, self._parser = ledger, retrieval, parser

    def doubts(self, chapters: Sequence[ChapterText], positions: Sequence[int | None]) -> Doubted:
        ledger = self._ledger
        with collector_paused():
            story = Story(ledger, [chapter.text for chapter in chapters])
            scenes = [
                Scene(
                    number,
                    text,
                    chapter.in_world_date,
                    ledger.rulebook.date(chapter.in_world_date),
                    position,
                )
                for number, (text, chapter, position) in enumerate(
                    zip(story.texts, chapters, positions, strict=True)
                )
            ]
            # Who does what is asked of every sentence of narration that names someone.
            acts = (
                (t, s)
                for t in story.texts
                for s in t.sentences
                if any(k.name and not k.quote for k in s.tokens)
            )
            has_parse = parse(self._parser, acts, ledger.report)
            reader = PatternReader(ledger, self._parser, story.texts)
            said = [list(reader.read(text, story.cast)) for text in story.texts]
            known = Continuity(ledger, self._retrieval, story, scenes, said)
            found: dict[str, Doubt] = {}
            for scene in scenes:
                ledger.report("Checking continuity", scene.number, len(scenes))
                for rule, check in CHECKS.items():
                    for suspicion in check(known, scene):
                        doubt = _doubt(known, chapters, scene, rule, suspicion)
                        found.setdefault(
                            f"{doubt.key} {scene.number} {suspicion.sentence.start}", doubt
                        )
        stored = ledger.get(Dismissal, {dismissal_id(doubt.key) for doubt in found.values()})
        dismissed = {each.key for each in stored.values() if not each.gone}
        doubts = [doubt for doubt in found.values() if doubt.key not in dismissed]
        sentences = sum(1 for text in story.texts for _ in text.sentences)
        return Doubted(
            sorted(doubts, key=lambda doubt: (doubt.chapter, doubt.start_char)),
            len(found) - len(doubts),
            sentences,
            list(_not_checked(known, None if has_parse else self._parser.why_missing))
            if sentences
            else [f"{', '.join(CHECKS)}: there was no sentence to read."],
        )


def dismissal_id(key: str) -> str:
    return str(uuid5(_DISMISSALS, key))


def _doubt(
    known: Continuity, chapters: Sequence[ChapterText], scene: Scene, rule: str, found: Suspicion
) -> Doubt:
    text, token = scene.text, found.words
    whole = (found.sentence.start, found.sentence.end)
    records = [fact.claim for fact in found.against if isinstance(fact.claim, ClaimRecord)]
    claims = cited(known.ledger, [record.id for record in records])
    others = [
        (f.chapter, f.saying.sentence) for f in found.against if f.saying and f.chapter is not None
    ]
    others += [(found.other[0], (found.other[1].start, found.other[1].end))] if found.other else []
    passage = None
    for number, span in others[:1]:
        source = known.scenes[number].text
        passage = Passage(
            chapter=number,
            title=chapters[number].title,
            start_char=span[0],
            end_char=span[1],
            line=_line(source, span[0]),
            sentence=_quoted(source, span, span[0]),
        )
    cast = known.story.cast.by_id
    entities = {id: cast[id].entity for id in (found.claim.entity_ids if found.claim else ())}
    is_canon = all(cast[id].known for id in entities)
    gist = " ".join(
        re.findall(r"[^\W_]+", f"{rule} {token.text} {text.plain[slice(*whole)]}".casefold())
    )
    return Doubt(
        key=blake2b(gist.encode(errors="replace"), digest_size=6).hexdigest(),
        confidence=round(found.confidence, 2),
        chapter=scene.number,
        start_char=token.start,
        end_char=token.end,
        line=_line(text, token.start),
        sentence=_quoted(text, whole, token.start),
        statement=sentence(found.claim, entities, known.rulebook.ontology)
        if found.claim
        else token.text,
        stance="hearsay" if token.quote else "asserted",
        rule=rule,
        contradiction_reason=found.reason,
        conflicting_claim_ids=tuple(claims),
        contradicts=list(claims.values()),
        passage=passage,
        claim=found.claim if is_canon else None,
    )


def _line(text: Text, offset: int) -> int:
    return len(_LINE_END.findall(text.source, 0, offset)) + 1


def _quoted(text: Text, span: Span, near: int) -> str:
    start, end = max(span[0], near - _LONGEST_QUOTED // 2), min(span[1], near + _LONGEST_QUOTED)
    return " ".join(text.source[start:end].split())


def _not_checked(known: Continuity, why_no_parser: str | None) -> Iterator[str]:
    """Each starts with the kinds of doubt that it is about."""
    vocabulary, predicate = known.vocabulary, known.rulebook.ontology.predicate
    used = [predicate(claim.predicate) for claim in known.claims]
    if why_no_parser:
        yield (
            "appearance, age, kinship, dead_acts: read only where their words stand side by side. "
            f"{why_no_parser}"
        )
    if not known.claims:
        yield (
            "kinship, age, dead_acts: canon says nothing of anyone in this text, so only its own "
            "statements were set against each other."
        )
    if undated := sum(not scene.date for scene in known.scenes):
        which = (
            "the text has"
            if len(known.scenes) == 1
            else f"{undated:,} of {len(known.scenes):,} chapters have"
        )
        yield (
            f"age, dead_acts, gone, elsewhere: {which} no story date, so no date in canon was set "
            "against it. Give one."
        )
    lacking = {
        "gone": ("nothing in this text as destroyed", any(p.means_destroyed for p in used)),
        "knows_too_soon": (
            "no secret about anyone in this text",
            known.learned or any(c.secret for c in known.claims),
        ),
        "elsewhere": ("nobody's whereabouts", any(vocabulary.says_where(p) for p in used)),
    }
    yield from (
        f"{rule}: canon records {what}." for rule, (what, has) in lacking.items() if not has
    )
    if absent := [
        rule
        for rule, has in (("appearance", vocabulary.bearers), ("kinship", vocabulary.kin))
        if not has
    ]:
        yield f"{', '.join(absent)}: this world's ontology has no words for it. Upgrade it."
