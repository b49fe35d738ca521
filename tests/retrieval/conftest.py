import pytest

from loregraph import Chunking, ClaimDraft, DocumentDraft, EntityDraft
from loregraph.lore.belief import BeliefDraft
from loregraph.retrieval.cards import Question


class Author:
    """Writes a world in few words, and asks it questions."""

    def __init__(self, world):
        self.world = world

    def entity(self, name, type="Character", **fields):
        return self.world.entities.add(EntityDraft(type=type, canonical_name=name, **fields)).id

    def claim(self, subject, predicate, text=None, truth="CANON_TRUE", *, of=None, **fields):
        draft = ClaimDraft(
            subject_entity_id=subject,
            predicate=predicate,
            object_text=text,
            object_entity_id=of,
            truth_status=truth,
            **fields,
        )
        return self.world.claims.add(draft, on_conflict="stage").id

    def document(self, text, mode="STRICT", title="Annals", kind="CHRONICLE", cut=None, **fields):
        draft = DocumentDraft(mode=mode, kind=kind, title=title, text=text, **fields)
        return self.world.documents.index(self.world.documents.add(draft).id, Chunking(**cut or {}))

    def snippet(self, text, mode="STRICT", **fields):
        return self.document(text, mode, **fields).snippet_ids[0]

    def tell(self, entity, claim, **fields):
        return self.world.beliefs.add(entity, BeliefDraft(claim_id=claim, **fields)).id

    def ask(self, query, **fields):
        return self.world.retrieval.retrieve(Question(query=query, **fields))

    def claims(self, query, **fields):
        return [card.claim_id for card in self.ask(query, **fields).claims]

    def snippets(self, query, **fields):
        return [card.snippet_id for card in self.ask(query, **fields).snippets]

    def entities(self, query, **fields):
        return [card.entity_id for card in self.ask(query, **fields).entities]


@pytest.fixture(scope="session")
def author_of():
    return Author


@pytest.fixture
def author(world):
    return Author(world)
