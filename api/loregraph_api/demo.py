"""Lakelands, the demo world: the files of `examples/lakelands`, and what its author did next."""

from contextlib import suppress

from loregraph import (
    Choice,
    Chunking,
    ClaimFilter,
    ClaimPatch,
    EntityPatch,
    Library,
    NotFound,
    World,
    WorldDraft,
    WorldPatch,
)
from loregraph.assets import asset
from loregraph.exchange.readers import pack
from loregraph.lore.belief import BeliefDraft
from loregraph.lore.document import SnippetCard

NAME = "Lakelands"
_UNFINISHED = "Lakelands (still loading)"
_DESCRIPTION = "A small, wet kingdom whose king is dead, whatever the ferrywoman sings."
_BY_HEADING = Chunking(chunk_size_min=20, chunk_size_max=120, overlap_percentage=0)


def add_demo(library: Library) -> World:
    """Add the demo world, unless a world has its name."""
    with suppress(NotFound):
        return library.world(NAME)
    # It gets its name last, so that an interrupted load is begun again and never served.
    with suppress(NotFound):
        library.delete_world(_UNFINISHED, confirm=_UNFINISHED)
    world = library.create_world(WorldDraft(name=_UNFINISHED, description=_DESCRIPTION, now="1040"))
    world.files.import_file(*pack([asset("examples/lakelands")]))
    _cite_passages(world)
    _let_elin_grow(world)
    _record_doubts(world)
    world.entities.update(_id_of(world, "The Pale Pike"), EntityPatch(is_fiction=True))
    library.update_world(world.id, WorldPatch(name=NAME))
    return world


def _cite_passages(world: World) -> None:
    """In the claims table, `source` is a document's title and `notes` quotes a few of its words."""
    passages: list[SnippetCard] = []
    for document in world.documents.page():
        world.documents.index(document.id, _BY_HEADING)
        passages += world.snippets.of_document(document.id)
    for claim in (*world.claims.page(), *world.claims.page(ClaimFilter(state="staged"))):
        if claim.source and claim.notes:
            (snippet_id,) = (
                passage.snippet_id
                for passage in passages
                if passage.document_title == claim.source.label
                and claim.notes in " ".join(passage.snippet_text.split())
            )
            patch = ClaimPatch(snippet_id=snippet_id, notes=None)
            world.claims.update(claim.id, patch, on_conflict="stage")


def _let_elin_grow(world: World) -> None:
    """The table contradicts itself twice. Where Tam was born is left for the reader to decide."""
    (conflict,) = (each for each in world.conflicts.page() if each.rule == "opposite")
    growth = Choice(
        resolution="growth",
        at="1036",
        resolution_note="She read the paper before she signed it.",
        evidence_snippet_id=world.claims.get(conflict.claim_id).snippet_id,
    )
    world.conflicts.resolve(conflict.id, growth)


def _record_doubts(world: World) -> None:
    """Everyone believes the ballad, except those who saw the body or the boat."""
    (myth,) = world.claims.page(ClaimFilter(predicate="rules_from_beneath_lake"))
    for name in ("Brother Oswin", "Duke Corvin", "Queen Isaude", "Wren"):
        world.beliefs.add(_id_of(world, name), BeliefDraft(claim_id=myth.id, believes=False))


def _id_of(world: World, name: str) -> str:
    return next(entity.id for entity in world.entities.page() if entity.canonical_name == name)
