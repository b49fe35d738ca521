import pytest

from loregraph import Choice, ClaimPatch, Invalid, NotFound, WorldPatch


@pytest.fixture
def king(author):
    return author.entity("King", aliases=["the Drowned"], summary="A fraud.", tags=["villain"])


@pytest.fixture
def guard(author):
    return author.entity("Guard")


def believed(author, who, **fields):
    """What retrieval shows them, which must be what the author is told that they know."""
    found = set(author.claims("King Guard Watch Crown", as_entity_id=who, top_k=100, **fields))
    knowledge = author.world.beliefs.knowledge(who, **fields)
    assert found == {c.id for _, claims in knowledge for c in claims if c.state == "active"}
    return found


def test_a_recorded_belief_holds_from_when_it_is_learned(author, king, guard):
    claim = author.claim(king, "fears", "water", secret=True)
    assert believed(author, guard) == set()
    author.tell(guard, claim, believes=False, learned_at="1030")
    learning = author.tell(guard, claim, learned_at="1020")
    years = {year: believed(author, guard, at=year) for year in ("1019", "1020", "1030")}
    assert years == {"1019": set(), "1020": {claim}, "1030": set()}
    author.world.beliefs.delete(guard, learning)
    assert believed(author, guard, at="1020") == set()


def test_beliefs_are_inherited_at_any_depth_while_a_true_member(author, world, king, guard):
    watch, crown = author.entity("Watch", "Faction"), author.entity("Crown", "Faction")
    claim = author.claim(king, "fears", "water")
    author.tell(crown, claim)
    author.claim(guard, "member_of", None, "DISPUTED", of=crown)
    author.claim(crown, "has_member", of=watch)
    author.claim(crown, "member_of", of=watch)
    assert believed(author, guard, at="1025") == set()
    joined = author.claim(guard, "member_of", of=watch, valid_from="1020", valid_until="1030")
    assert believed(author, guard, at="1019") == believed(author, guard, at="1030") == set()
    assert believed(author, guard, at="1025") == {claim, joined}
    known = world.beliefs.knowledge(guard, at="1025").known_truths
    assert [(c.known_through.kind, c.known_through.faction_name) for c in known] == [
        ("faction", "Crown"),
        ("self", None),
    ]
    author.tell(watch, claim, believes=False)
    assert believed(author, guard, at="1025") == {joined}
    author.tell(guard, claim)
    assert believed(author, guard, at="1025") == {claim, joined}


def test_common_knowledge_follows_the_threshold_and_secrecy(author, library, world, king, guard):
    myth = author.claim(king, "swims", None, "IN_WORLD_TRUE")
    famous = author.claim(king, "is_tall", belief_prevalence=0.8)
    plain = author.claim(king, "snores")
    author.claim(king, "lies", belief_prevalence=1, secret=True)
    assert believed(author, guard) == {myth, famous}
    library.update_world(world.id, WorldPatch(common_knowledge_threshold=0.5))
    assert believed(author, guard) == {myth, famous, plain}
    world.claims.update(famous, ClaimPatch(secret=True))
    author.tell(guard, myth, believes=False)
    assert believed(author, guard) == {plain}


def test_they_know_truths_about_themselves_but_need_not_believe_what_they_say(author, king, guard):
    own = author.claim(guard, "is_tall")
    father = author.claim(king, "parent_of", of=guard)
    author.claim(king, "plots_against", of=guard)
    author.claim(guard, "is_cursed", secret=True)
    author.claim(guard, "flies", None, "CANON_FALSE", claimed_by_entity_id=guard)
    assert believed(author, guard) == {own, father}


def test_their_own_belief_displaces_a_common_one_that_it_contradicts(author, world, king, guard):
    death = author.claim(king, "died_in", "1032", secret=True)
    author.tell(guard, death, learned_at="1040")
    swims = author.claim(king, "swims", None, "IN_WORLD_TRUE")
    assert believed(author, guard, at="1040") == {death, swims}
    alive = author.claim(king, "is_alive", None, "IN_WORLD_TRUE")
    assert believed(author, guard, at="1039") == {alive, swims}
    assert believed(author, guard, at="1040") == {death, swims}


def test_knowledge_is_sorted_by_truth(author, world, api, king, guard):
    truths = ["CANON_TRUE", "IN_WORLD_TRUE", "CANON_FALSE", "DISPUTED", "UNKNOWN"]
    ids = [author.claim(king, "did", truth, truth) for truth in truths]
    ids.append(author.claim(king, "works_at", "court"))
    author.claim(king, "works_at", "mill")
    world.conflicts.resolve(world.conflicts.page().items[0].id, Choice(resolution="correction"))
    for id in ids:
        assert api.post(f"/entities/{guard}/beliefs", json={"claim_id": id}).status_code == 201
    knowledge = api.get(f"/entities/{guard}/knowledge").json()
    assert {name: [ids.index(c["id"]) for c in claims] for name, claims in knowledge.items()} == {
        "known_truths": [0],
        "believed_myths": [1],
        "false_beliefs": [2, 5],
        "unverified": [3, 4],
    }
    listed = api.get(f"/entities/{guard}/beliefs", params={"limit": 1})
    assert listed.headers["X-Total-Count"] == "6"
    assert api.delete(f"/entities/{guard}/beliefs/{listed.json()[0]['id']}").status_code == 200
    assert api.get(f"/entities/{guard}/knowledge").json()["known_truths"] == []


def test_a_snippet_shows_only_if_they_believe_all_its_claims(author, king, guard):
    author.snippet("The King has no claim here.")
    snippet = author.snippet("The King swims and sings.")
    author.claim(king, "mentioned_in_document", None, "UNKNOWN", snippet_id=snippet)
    assert author.snippets("King", as_entity_id=guard) == []
    swims = author.claim(king, "swims", None, "IN_WORLD_TRUE", snippet_id=snippet)
    assert author.snippets("King", as_entity_id=guard) == [snippet]
    sings = author.claim(king, "sings", snippet_id=snippet, secret=True)
    assert author.snippets("King", as_entity_id=guard) == []
    author.tell(guard, sings)
    assert author.snippets("King", as_entity_id=guard) == [snippet]
    author.tell(guard, swims, believes=False)
    assert author.snippets("King", as_entity_id=guard) == []


def test_a_conflict_shows_only_if_they_believe_both_sides(author, king, guard):
    old, new = author.claim(king, "works_at", "court"), author.claim(king, "works_at", "mill")
    author.tell(guard, old)
    found = author.ask("King", as_entity_id=guard)
    assert ([c.reintroduced_claim for c in found.claims], found.caveats) == ([False], [])
    author.tell(guard, new)
    found = author.ask("King", as_entity_id=guard)
    assert (found.reintroduced_claims_count, len(found.caveats)) == (2, 1)


def test_a_character_is_told_nothing_of_an_entity_but_its_name(author, api, king, guard):
    assert author.entities("King", as_entity_id=guard) == []
    author.claim(king, "swims", None, "IN_WORLD_TRUE", notes="A lie.")
    found = api.post("/retrieve", json={"query": "King", "as_entity_id": guard}).json()
    named = {"object_type", "entity_id", "world_id", "type", "canonical_name", "similarity_score"}
    assert set(found["entities"][0]) == named
    assert not {"truth_status", "state", "notes", "belief_prevalence"} & set(found["claims"][0])
    hidden = author.ask("the Drowned, a fraud and villain", as_entity_id=guard)
    assert (hidden.entities, hidden.claims) == ([], [])


def test_a_merge_hands_on_beliefs(author, world, king, guard):
    twin, claim = author.entity("Sentry"), author.claim(king, "snores")
    author.tell(twin, claim)
    assert believed(author, guard) == set()
    world.entities.merge(guard, twin)
    assert believed(author, guard) == believed(author, twin) == {claim}


def test_a_bad_belief_is_refused(author, world, king, guard):
    claim = author.claim(king, "snores")
    with pytest.raises(Invalid, match="learned_at"):
        author.tell(guard, claim, learned_at="long ago")
    with pytest.raises(NotFound, match="Claim not found"):
        author.tell(guard, king)
    with pytest.raises(NotFound, match="Belief not found"):
        world.beliefs.delete(king, author.tell(guard, claim))
    assert world.beliefs.page(guard).total == 1
