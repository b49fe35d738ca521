"""What there is to say about one entity, a page of each section at a time."""

from collections.abc import Mapping
from functools import partial
from typing import Literal, NamedTuple

from loregraph.ledger.index import Index, Mask
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import MENTIONED, ClaimRecord
from loregraph.lore.document import DocumentRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page
from loregraph.lore.statements import bound
from loregraph.retrieval.characters import CharacterBeliefs, Setting, beliefs_of, widely_held
from loregraph.store.terms import id_of, literal
from loregraph.views.citing import CitedClaim, cite

Section = Literal[
    "canon", "named", "myths", "disputes", "mentions", "set_aside", "deleted", "from", "to"
]

_MOST_NOTES = 2


def _section(index: Index, entity_id: str, section: Section) -> Mask:
    subject, object = index.having(subject=entity_id), index.having(object=entity_id)
    either, is_mention = subject | object, index.having(type=MENTIONED)
    active = index.having(state="active") & ~is_mention
    match section:
        case "canon" | "named":
            role = subject if section == "canon" else object
            return role & active & index.having(truth="CANON_TRUE")
        case "myths":
            return either & active & index.having(truth=("IN_WORLD_TRUE", "CANON_FALSE"))
        case "disputes":
            unsettled = active & index.having(truth=("DISPUTED", "UNKNOWN"))
            return either & (unsettled | index.having(state="staged"))
        case "mentions":
            return subject & is_mention & index.having(state="active")
        case "set_aside":
            return either & index.having(state=("superseded", "rejected"))
        case "deleted":
            return either & index.having(state="deleted")
        case "from":
            return subject & active & (index["object"] > 0)
        case "to":
            return object & active


class KnownFact(NamedTuple):
    citation: CitedClaim
    faction: Entity | None
    """Whom they have it from, unless it is of their own life."""


class EntityNote(NamedTuple):
    document: DocumentRecord
    opening: str


class Articles:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def sections(
        self, entity_id: str, skips: Mapping[Section, int], limit: int
    ) -> dict[Section, Page[CitedClaim]]:
        """Some sections of claims, each from its own place.

        `canon` has the entity as its subject and `named` as its object. `from` and `to` are its
        links with other entities, whatever their truth.
        """
        pages = {
            section: self._ledger.page(
                ClaimRecord, partial(_section, entity_id=entity_id, section=section), skip, limit
            )
            for section, skip in skips.items()
        }
        cited = cite(self._ledger, [claim for page in pages.values() for claim in page])
        return {
            section: Page([cited[claim.id] for claim in page], page.total)
            for section, page in pages.items()
        }

    def notes(self, entity: Entity, characters: int) -> list[EntityNote]:
        """The documents that bear its name, as each note of a vault does."""
        ledger, title = self._ledger, literal(entity.canonical_name)
        rows = ledger.store.select(
            f"""SELECT ?d (SUBSTR(?text, 1, {characters}) AS ?opening) {{
                GRAPH {ledger.graphs.world} {{ ?d dcterms:title {title} ; lg:text ?text }}
            }} LIMIT {_MOST_NOTES}"""
        )
        documents = ledger.get(DocumentRecord, [id_of(iri) for iri, _ in rows])
        return [EntityNote(documents[id_of(iri)], opening) for iri, opening in rows]

    def known(self, entity_id: str, skip: int, limit: int) -> Page[KnownFact]:
        """What they believe at the world's `now` through their factions or their own life."""
        ledger, beliefs = self._ledger, self._beliefs(entity_id)
        inherited = {id for id in beliefs.inherited if id in beliefs} - beliefs.lived
        ids = Page.of([*sorted(inherited), *sorted(beliefs.lived)], skip, limit)
        cited = cite(self._ledger, ledger.get(ClaimRecord, ids).values())
        factions = ledger.get(Entity, beliefs.holders)
        known = [
            KnownFact(citation, factions[beliefs.inherited[id]] if id in inherited else None)
            for id, citation in cited.items()
        ]
        known.sort(key=lambda each: (each.faction is None, each.citation.claim.sequence))
        return Page(known, ids.total)

    def common(self, entity_id: str, skip: int, limit: int) -> Page[CitedClaim]:
        """What is widely believed. A page leaves out, but counts, what they do not share."""
        ledger, beliefs = self._ledger, self._beliefs(entity_id)
        page = ledger.page(
            ClaimRecord,
            lambda index: index.living("Claim") & widely_held(index, ledger),
            skip,
            limit,
        )
        with beliefs.view.index() as index:
            mask = beliefs.claims(index) & beliefs.setting.common_knowledge(index, ledger)
            shared = [claim for claim in page if mask[index.row(claim.id)]]
        return Page(list(cite(self._ledger, shared).values()), page.total)

    def _beliefs(self, entity_id: str) -> CharacterBeliefs:
        return beliefs_of(
            self._ledger, entity_id, Setting(bound(self._ledger.info.now, self._ledger.rulebook))
        )
