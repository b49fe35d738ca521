import json
import random
import re

import pytest

from loregraph import (
    ClaimPatch,
    DocumentPatch,
    EntityPatch,
    MentionDraft,
    NotFound,
    Source,
)
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import Snippet
from loregraph.lore.entity import Entity
from loregraph.retrieval.cards import Question

WORDS = ["lake", "drum", "heron", "tower", "salt", "ember", "crown", "moth"]
NAMES = ["Aldren", "Mira", "Skarl", "Osric", "Thane"]
MARK = "zyx"


def tale(rng):
    return " ".join(rng.choices(WORDS + NAMES, k=rng.randint(2, 6))) + "."


def write_public(author, rng, cast, snippets, swapped):
    """One step, which in the swapped world differs only in what is true and what is myth."""
    sound = (rng.random() < 0.5) != swapped
    if rng.random() < 0.3:
        mode, kind = ("STRICT", "CHRONICLE") if sound else ("MYTHIC", "RUMOR")
        snippets.append(author.snippet(tale(rng), mode, kind=kind))
        return
    text, other = rng.choice([(tale(rng), None), (None, rng.choice(cast[1:]))])
    famous, snippet = rng.random() < 0.5, rng.choice([None, *snippets])
    myth = "IN_WORLD_TRUE" if famous else "CANON_FALSE"
    claim = author.claim(
        rng.choice(cast[1:]),
        f"{rng.choice(WORDS)}_{rng.randrange(10**6)}",
        text,
        "CANON_TRUE" if sound else myth,
        of=other,
        snippet_id=snippet,
        belief_prevalence=0.9 if famous and sound else 0.1,
        notes=MARK if swapped else None,
        source=Source(label="Hearsay", file=MARK if swapped else None),
    )
    if rng.random() < 0.4:
        author.tell(cast[0], claim, believes=rng.random() < 0.7)


def plant_secret(author, rng, cast):
    """Each is first written in the open and read, and only then made secret."""
    world, subject, text = author.world, rng.choice(cast), f"{MARK} {tale(rng)}"
    loud = {"belief_prevalence": 1}
    way = rng.randrange(5)
    if way == 0:
        claim = author.claim(subject, "hides", text, snippet_id=author.snippet(text), **loud)
        hide = (world.claims.update, claim, ClaimPatch(secret=True))
    elif way == 1:
        name = f"{rng.choice(NAMES)} {MARK}{rng.randrange(10**6)}"
        spy = author.entity(name, aliases=[rng.choice(NAMES)], summary=text)
        author.claim(subject, "knows", of=spy, **loud)
        author.claim(subject, "hides", text, claimed_by_entity_id=spy, **loud)
        author.claim(subject, "fears", f"{name} by the lake", **loud)
        author.claim(subject, "sings", snippet_id=(told := author.snippet(text)), secret=True)
        author.snippet(f"{name} {tale(rng)}")
        for snippet in (told, author.snippet(text)):
            world.snippets.add_mention(snippet, MentionDraft(entity_id=spy, mention_text=MARK))
        hide = (world.entities.update, spy, EntityPatch(secret=True))
    elif way == 2:
        author.claim(cast[1], "works_at", text, secret=True, **loud)
        return
    else:
        document = author.document(text, title=MARK)
        author.claim(subject, "hides", text, snippet_id=document.snippet_ids[0], **loud)
        hide = (world.documents.update, document.document_id, DocumentPatch(secret=True))
    author.ask(text, as_entity_id=cast[0])
    hide[0](*hide[1:])
    if way == 4:
        world.documents.delete(document.document_id)


def responses(author, seed, twisted):
    """All that a player and an uninformed character are told, with ids numbered as they come."""
    rng, plotter = random.Random(seed), random.Random(-seed)
    cast = [author.entity(n, is_fiction=(i % 2 == 0) != twisted) for i, n in enumerate(NAMES)]
    author.claim(cast[1], "works_at", "the tower", belief_prevalence=1)
    author.claim(cast[2], "works_at", "the lake", belief_prevalence=1)
    author.claim(cast[2], "works_at", "the salt pans", belief_prevalence=1)
    snippets, told = [], []
    for _ in range(20):
        write_public(author, rng, cast, snippets, twisted)
        if twisted and plotter.random() < 0.5:
            plant_secret(author, plotter, cast)
        question = {"query": f"{tale(rng)} {MARK}", "top_k": rng.choice([1, 3, 12])}
        for reader in ({"audience": "player"}, {"as_entity_id": cast[0]}):
            found = author.world.retrieval.retrieve(Question(**question, **reader))
            told.append(found.model_dump(mode="json", exclude={"query"}))
    for reader in ({"audience": "player"}, {"as_entity_id": cast[0]}):
        ids = author.world.retrieval.reader(**reader).ids
        told.append([ids(kind) for kind in (Entity, ClaimRecord, Snippet, ConflictRecord)])
    numbers = {}
    id = r"(?<=conflict:)\w{8}|\w{8}(-\w{4}){3}-\w{12}"
    numbered = re.sub(id, lambda m: f"#{numbers.setdefault(m[0], len(numbers))}", json.dumps(told))
    return json.loads(numbered)


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 7))]
)
@pytest.mark.long
def test_secrets_and_truth_leave_no_trace(library, author_of, seed):
    plain, twisted = (
        responses(author_of(library.create_world(f"Twin {seed} {each}")), seed, each)
        for each in (False, True)
    )
    assert MARK not in json.dumps(twisted)
    assert twisted == plain
    assert all(
        any(found[part] for found in plain[:-2]) for part in ("claims", "snippets", "caveats")
    )


def test_a_snippet_that_overlaps_a_secret_one_is_hidden_too(author, world):
    text = " ".join(f"The lake has wave {n}." for n in range(40))
    cut = {"chunk_size_min": 20, "chunk_size_max": 30, "overlap_percentage": 0.3}
    ids = author.document(text, cut=cut).snippet_ids
    assert set(author.snippets("lake", audience="public", top_k=100)) == set(ids)
    claim = author.claim(author.entity("King"), "drowned", snippet_id=ids[3], secret=True)
    assert set(author.snippets("lake", audience="public", top_k=100)) == {*ids[:2], *ids[5:]}
    world.claims.update(claim, ClaimPatch(secret=False))
    assert set(author.snippets("lake", audience="public", top_k=100)) == set(ids)


def test_a_secret_name_hides_its_passages_unless_someone_public_has_it(author, world):
    named, bird = author.snippet("By the lake stood Räven."), author.snippet("A lake raven.")
    spy = author.entity("Raven", secret=True)
    assert author.snippets("lake", audience="public") == [bird]
    namesake = author.entity("Raven")
    assert set(author.snippets("lake", audience="public")) == {named, bird}
    world.entities.delete(namesake)
    world.entities.delete(spy)
    assert author.snippets("lake", audience="public") == [bird]


def test_deleting_a_secret_claim_does_not_publish_its_passage(author, world):
    snippet = author.snippet("The lake hides him.")
    world.claims.delete(author.claim(author.entity("K"), "hid", snippet_id=snippet, secret=True))
    assert author.snippets("lake", audience="public") == []


def test_a_conflict_with_a_secret_rival_does_not_exist(author, world):
    alice = author.entity("Alice")
    ids = [
        author.claim(alice, "works_at", "MI6", secret=True),
        author.claim(alice, "works_at", "X"),
    ]
    reader = world.retrieval.reader("public")
    assert (reader.disputes(ids), reader.ids(ConflictRecord)) == ([], [])
    assert reader.visible(ids) == {ids[1]}
    assert [(c.state, c.reintroduced_claim) for c in reader.claims(ids)] == [("active", False)]
    assert len(world.retrieval.reader().disputes(ids)) == 1


def test_a_hidden_id_fails_as_an_unknown_one_does(author, world, api):
    spy, nobody = author.entity("Spy", secret=True), "00000000-0000-4000-8000-00000000000a"
    hidden, unknown = (
        api.post("/retrieve", json={"query": "x", "audience": "player", "as_entity_id": id})
        for id in (spy, nobody)
    )
    assert (hidden.status_code, hidden.text.replace(spy, nobody)) == (404, unknown.text)
    assert author.entities("Spy", as_entity_id=spy) == [spy]
    with pytest.raises(NotFound, match="Entity not found"):
        world.retrieval.reader("public").entity(spy)


def test_each_audience_is_shown_its_part_of_a_document(author, world):
    guard = author.entity("Guard")
    song = author.document("A song.", "MYTHIC", provenance={"file": "gm.md"})
    ids = [song.document_id, author.document("Notes.", secret=True).document_id]

    def fields(**reader):
        return [set(card.model_dump()) for card in world.retrieval.reader(**reader).documents(ids)]

    heading = {"object_type", "document_id", "world_id", "title", "author", "in_world_date"}
    assert fields() == [heading | {"kind", "mode", "position", "provenance", "secret", "text"}] * 2
    assert fields(audience="public") == [heading | {"kind", "mode"}]
    assert fields(audience="player") == [heading]
    assert fields(as_entity_id=guard) == []
    author.claim(guard, "sings", snippet_id=song.snippet_ids[0])
    assert fields(as_entity_id=guard) == [heading]
