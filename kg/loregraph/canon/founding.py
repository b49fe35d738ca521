"""Making a world's ledger: a new one, or one that the store already holds."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from loregraph.canon.rereading import reread
from loregraph.canon.writing import guard, writing
from loregraph.ledger.graphs import CATALOGUE, Graphs
from loregraph.ledger.kinds import decode
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.projection import project
from loregraph.ledger.view import View
from loregraph.ledger.vocabulary import ontology_triples
from loregraph.lore.calendar import Calendar
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.model import new_id
from loregraph.lore.ontology import Ontology, Predicate
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import HOLDS, says_nothing
from loregraph.lore.world import (
    CALENDAR_ID,
    ONTOLOGY_ID,
    SHAPES_ID,
    CalendarRecord,
    OntologyRecord,
    ShapesRecord,
    WorldDraft,
    WorldInfo,
)
from loregraph.rules.custom_shapes.loading import with_shapes
from loregraph.rules.owl import read_ontology, starter
from loregraph.store.interface import Edit, Store
from loregraph.store.terms import LORE, RDF, id_of


def found(store: Store, draft: WorldDraft) -> Ledger:
    """Store a new world, with the default calendar and its own copy of the starter ontology."""
    rulebook = Rulebook(read_ontology(starter()), Calendar(), frozenset(draft.disabled_rules))
    if draft.now:
        rulebook.day(draft.now, "now")
    id, now = new_id(), datetime.now(UTC)
    unborn = WorldInfo(
        **vars(draft), id=id, world_id=id, created_at=now, updated_at=now, sequence=0
    )
    ledger = Ledger(store, unborn, rulebook, clock=0)
    store.hold(ledger.graphs.world)
    with ledger.changing() as change:
        change.create(WorldInfo, id, **vars(draft))
        change.create(CalendarRecord, CALENDAR_ID, calendar=rulebook.calendar)
        change.create(OntologyRecord, ONTOLOGY_ID, turtle=starter())
        ledger.commit(change)
    return ledger


def catalogue(store: Store) -> list[WorldInfo]:
    """Every world in the store, oldest first."""
    query = f"""SELECT ?json {{
        GRAPH {CATALOGUE} {{ ?world lg:clock ?clock }}
        GRAPH ?history {{ ?world lg:record ?json }} }}"""
    worlds = [
        info for (text,) in store.select(query) if isinstance(info := decode(text), WorldInfo)
    ]
    return sorted(worlds, key=lambda info: info.sequence)


def resume(store: Store, info: WorldInfo) -> Ledger:
    """The ledger of a stored world."""
    world = Graphs.of(info.id).world
    ((clock,),) = store.select(f"SELECT ?t {{ GRAPH {CATALOGUE} {{ {world} lg:clock ?t }} }}")
    # Records can be read under any rulebook, and the world's own is among them.
    ledger = Ledger(store, info, Rulebook(Ontology(), Calendar()), int(clock))
    ledger.rulebook = rulebook_of(ledger)
    _key_denials(ledger)
    _link_wordings(ledger)
    _close_empty_conflicts(ledger)
    return ledger


def _key_denials(ledger: Ledger) -> None:
    """Add the keys by which the gate finds denials of what can be derived, if they are missing.

    A store lacks them if its chains were saved by a loregraph that did not follow chains. Its copy
    of the ontology then lacks the marks of those chains too, which is how that is told.
    """
    rulebook, world = ledger.rulebook, ledger.graphs.world
    if not rulebook.derivable:
        return
    marked = "{ ?p a owl:TransitiveProperty } UNION { ?p lg:chained true }"
    if ledger.store.select(f"SELECT ?p {{ GRAPH {world} {{ {marked} }} }} LIMIT 1"):
        return
    claims = ledger.find(ClaimRecord, RDF.predicate, [LORE[name] for name in rulebook.derivable])
    denials = (claim for claim in claims if HOLDS.get(claim.truth_status) is False)
    triples = [triple for claim in denials for triple in project(claim, rulebook).own]
    ledger.write([Edit(world, add=[*triples, *ontology_triples(rulebook.ontology)])])


class _WithoutWordings(Ontology):
    @cached_property
    def spellings(self) -> dict[str, Predicate]:
        return self.names_and_aliases


def _link_wordings(ledger: Ledger) -> None:
    """Reread any claim whose stored RDF has a wording, such as "is father of", as its predicate.

    A store can hold such RDF from a loregraph that knew only names and aliases. These claims then
    meet their predicate's rules: they stay active, and a conflict opens for each clash.
    """
    ontology = ledger.rulebook.ontology
    terms = [LORE[key] for key in ontology.spellings.keys() - ontology.names_and_aliases.keys()]
    if not any(ledger.find(ClaimRecord, RDF.predicate, terms, gone) for gone in (False, True)):
        return
    as_stored = _WithoutWordings(ontology.predicates, ontology.classes, ontology.refused)
    ledger.rulebook = replace(ledger.rulebook, ontology=as_stored)
    with writing(ledger) as change:
        change.describe("rereading", "Checked the claims that word a known relation differently")
        guard(change, "stage", "", also=reread(change, ontology))


def _close_empty_conflicts(ledger: Ledger) -> None:
    """Judge again any stored conflict with a claim that lacks its object, and so breaks no rule."""
    pattern = "?c lg:disputes ?r FILTER EXISTS { ?r rdf:object true }"
    rows = ledger.store.select(f"SELECT ?c ?r {{ GRAPH {ledger.graphs.world} {{ {pattern} }} }}")
    claims = ledger.get(ClaimRecord, {id_of(claim) for _, claim in rows})
    empty = {id for id, claim in claims.items() if says_nothing(claim, ledger.rulebook)}
    conflicts = ledger.get(ConflictRecord, {id_of(c) for c, claim in rows if id_of(claim) in empty})
    if ids := {id for c in conflicts.values() if c.detected_by != "manual" for id in c.claim_ids}:
        with writing(ledger) as change:
            change.describe("rereading", "Closed the conflicts with claims that have no value")
            for id in ids & empty:
                change.touch(claims[id])


def rulebook_of(view: View) -> Rulebook:
    """The rules that a world's records state."""
    rulebook = Rulebook(
        read_ontology(view.one(OntologyRecord, ONTOLOGY_ID).turtle),
        view.one(CalendarRecord, CALENDAR_ID).calendar,
        frozenset(view.info.disabled_rules),
    )
    shapes = view.get(ShapesRecord, [SHAPES_ID]).get(SHAPES_ID)
    return with_shapes(rulebook, shapes.turtle) if shapes else rulebook
