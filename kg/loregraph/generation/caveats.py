"""Making an answer's caveats agree with the ledger."""

import re
from collections.abc import Callable, Iterator

from loregraph.generation import wording
from loregraph.generation.briefing import Briefing, citation, citations_of
from loregraph.generation.sides import Sides
from loregraph.lore.analysis import AnswerFinding
from loregraph.lore.model import short_id
from loregraph.lore.rulebook import Rulebook
from loregraph.retrieval.caveats import conflict_marker

# Models change a tag's case and spacing, and some make up an id.
_TAG = re.compile(r"\[ ?(conflict|claim|snippet|entity) ?: ?([\w-]{1,36}) ?\]", re.IGNORECASE)
_TAG_AND_SPACE = re.compile(f" ?{_TAG.pattern}", re.IGNORECASE)
_RECORDS = r"(?:records?|sources?|accounts?|reports?|chronicles?|information|evidence)"
_HEDGE = re.compile(
    r"(?<!\bno )(?<!\bnot )(?<!\bnor )(?<!\bany )(?<!\bwithout )\b(?:"
    rf"(?:conflicting|contradictory|contradicting|inconsistent) (?:\w+ )?{_RECORDS}"
    rf"|{_RECORDS} (?:(?:are|is|seem|seems|appear|appears|to|be|in) ){{0,4}}"
    r"(?:conflict(?:s|ing)?|disagrees?|differs?|contradict(?:s|ory)?|inconsistent|at odds)"
    rf"|(?:conflict|contradiction|discrepancy) (?:in|between|among) (?:the |our |my )?{_RECORDS}"
    r")\b",
    re.IGNORECASE,
)


def repair(
    answer: str,
    briefing: Briefing,
    rulebook: Rulebook,
    strict: bool,
    open_conflict_ids: Callable[[], list[str]],
) -> tuple[str, list[AnswerFinding]]:
    """The answer with the caveats that it owes and no others, and what was wrong with it."""
    honest = _honest_markers(answer, briefing, open_conflict_ids)
    answer, removed = _without_stale_markers(answer, honest)
    findings = [
        AnswerFinding(
            kind="spurious_caveat",
            message="The answer carried a marker for no open conflict, which has been removed.",
            quote=marker,
        )
        for marker in removed
    ]
    if not honest & _tags(answer) and not briefing.disputes:
        findings += _hedges(answer, briefing)
    findings += _unknown_citations(answer, briefing)
    answer, missing = _with_caveats(answer, _sides(briefing, rulebook), strict)
    return answer, missing + findings


def own_words(answer: str, briefing: Briefing) -> str:
    """An answer less its tags and caveats: what it says for itself."""
    for dispute in briefing.disputes:
        answer = answer.replace(wording.caveat(dispute).text, "")
    return _TAG_AND_SPACE.sub("", answer)


def _normal(tag: re.Match[str]) -> str:
    is_whole_id = len(tag[2]) == 36
    return f"[{tag[1]}:{short_id(tag[2]) if is_whole_id else tag[2]}]".casefold()


def _tags(text: str) -> set[str]:
    return set(map(_normal, _TAG.finditer(text)))


def _is_marker(tag: str) -> bool:
    return tag.startswith("[conflict:")


def _honest_markers(
    answer: str, briefing: Briefing, open_conflict_ids: Callable[[], list[str]]
) -> set[str]:
    """An answer may mark a conflict that its question did not bring up, if the reader sees it."""
    honest = {dispute.caveat.marker for dispute in briefing.disputes}
    if others := set(filter(_is_marker, _tags(answer))) - honest:
        markers = {id: conflict_marker(id) for id in open_conflict_ids()}
        carried = [id for id, marker in markers.items() if marker in others]
        honest |= {markers[id] for id in briefing.reader.visible(carried)}
    return honest


def _without_stale_markers(answer: str, honest: set[str]) -> tuple[str, list[str]]:
    removed: dict[str, None] = {}

    def kept(found: re.Match[str]) -> str:
        tag = _normal(found)
        if not _is_marker(tag) or tag in honest:
            return found[0]
        removed[found[0].strip()] = None
        return ""

    # Taking one out of the middle of another can leave a third.
    while (shorter := _TAG_AND_SPACE.sub(kept, answer)) != answer:
        answer = shorter.strip()
    return answer, list(removed)


def _hedges(answer: str, briefing: Briefing) -> Iterator[AnswerFinding]:
    # The prompt itself says that sources disagree on a disputed claim.
    if any(claim.truth_status == "DISPUTED" for claim in briefing.found.claims):
        return
    if hedge := _HEDGE.search(answer):
        yield AnswerFinding(
            kind="spurious_caveat",
            message="The answer speaks of conflicting records, but no conflict on this is open.",
            quote=hedge[0],
        )


def _unknown_citations(answer: str, briefing: Briefing) -> Iterator[AnswerFinding]:
    known = {citation(card).marker for card in briefing.cards}
    known = known.union(*map(citations_of, briefing.disputes))
    for tag in sorted(_tags(answer) - known):
        if not _is_marker(tag):
            message = "The answer cites something that is not in the lore for this question."
            yield AnswerFinding(kind="unknown_citation", message=message, quote=tag)


def _sides(briefing: Briefing, rulebook: Rulebook) -> list[Sides]:
    claims = [claim for dispute in briefing.disputes for claim in dispute.sides]
    ids = {id for c in claims for id in (c.subject_entity_id, c.object_entity_id) if id}
    entities = {card.entity_id: card for card in briefing.reader.entities(ids)} if ids else {}
    return [Sides(dispute, entities, rulebook) for dispute in briefing.disputes]


def _with_caveats(
    answer: str, conflicts: list[Sides], strict: bool
) -> tuple[str, list[AnswerFinding]]:
    findings = []
    # One conflict's caveat can name a side of another, whose caveat is then owed as well.
    while owed := [c.dispute for c in conflicts if c.owes(answer, _tags(answer), strict)]:
        caveats = list(map(wording.caveat, owed))
        answer = " ".join([*map(wording.caveat_line, caveats), answer]).rstrip()
        findings += [
            AnswerFinding(
                kind="missing_caveat",
                message=f"The answer owed a caveat, which has been put in front. {caveat.text}",
                conflict_id=caveat.conflict_id,
                claim_ids=tuple(sorted(side.id for side in dispute.sides)),
            )
            for dispute, caveat in zip(owed, caveats, strict=True)
        ]
    return answer, findings
