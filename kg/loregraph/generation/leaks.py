"""The secrets that an answer gives away."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from loregraph.ledger.view import View
from loregraph.lore.analysis import AnswerFinding, Remark
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.linking import NAMED, Link, Linker
from loregraph.lore.prose import sentences
from loregraph.lore.sentences import sentence
from loregraph.retrieval.search.words import sentence_terms
from loregraph.retrieval.visibility import Reader
from loregraph.store.terms import RDF

LEAK = AnswerFinding(
    kind="secret_leak",
    message="The answer gives away something that this reader may not know. Do not show it. "
    "The author's list of mismatches says what.",
)
"""All that a sender is told of any number of leaks."""

_DENIAL = re.compile(r"\b(?:not|never|no|cannot)\b|n['’]t\b", re.IGNORECASE)


def leaks(
    view: View, linker: Linker, answer: str, remarks: Sequence[Remark], readers: Sequence[Reader]
) -> list[AnswerFinding]:
    """What the answer names or states that none of these readers sees, in full detail."""
    links = [link for link in linker.find(answer) if link.confidence >= NAMED]
    suspects = [_naming(answer[link.start : link.end], link) for link in links]
    suspects += [
        _stating(remark.statement, remark.sentence, [claim.id for claim in remark.repeats])
        for remark in remarks
        if remark.repeats and remark.stance != "denied"
    ]
    suspects += _word_for_word(view, answer, links)
    hidden = {id for suspect in suspects for id in suspect.entity_ids + suspect.claim_ids}
    for reader in readers:
        hidden -= reader.visible(hidden)
    # A name or a statement that is also public gives nothing away.
    return [s for s in suspects if hidden.issuperset(s.entity_ids + s.claim_ids)]


def _word_for_word(view: View, answer: str, links: Sequence[Link]) -> Iterator[AnswerFinding]:
    """Prose is read by the ontology's phrases. Other claims are found by their own words."""
    ontology = view.rulebook.ontology
    subjects = {id for link in links for id in link.entity_ids}
    claims = [
        claim
        for claim in view.referring(ClaimRecord, RDF.subject, subjects)
        if ontology.predicate(claim.predicate).name not in ontology.predicates
    ]
    entities = view.entities_in(claims)
    words = {claim.id: _words(claim, ontology.predicate(claim.predicate).name) for claim in claims}
    for start, end in sentences(answer) if claims else ():
        text, stated = answer[start:end], defaultdict(list)
        named = {id for link in links if start <= link.start < end for id in link.entity_ids}
        if not named or _DENIAL.search(text):
            continue
        terms = set(sentence_terms(text.lower()))
        for claim in claims:
            if named.issuperset(claim.entity_ids) and words[claim.id] and words[claim.id] <= terms:
                stated[sentence(claim, entities, ontology)].append(claim.id)
        yield from (_stating(statement, text, ids) for statement, ids in stated.items())


def _words(claim: ClaimRecord, predicate: str) -> set[str]:
    value = "" if claim.object_entity_id else claim.object_text or ""
    return set(sentence_terms(f"{predicate.replace('_', ' ')} {value.lower()}"))


def _naming(name: str, link: Link) -> AnswerFinding:
    message = f"The answer names “{name}”, which is secret."
    return LEAK.but(message=message, quote=name, entity_ids=link.entity_ids)


def _stating(statement: str, quote: str, claim_ids: list[str]) -> AnswerFinding:
    message = f"The answer gives away the secret “{statement}”."
    return LEAK.but(message=message, quote=quote, claim_ids=tuple(claim_ids))
