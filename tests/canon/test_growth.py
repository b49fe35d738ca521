"""The gate's work grows with what a write touches. Work is counted, never timed."""

from itertools import pairwise

import pytest

from loregraph import Calendar, Choice, ClaimDraft, Contradiction, EntityDraft, WorldPatch
from loregraph.lore.predicate import PredicatePatch
from loregraph.rules import judge, neighbourhood, pair_search
from loregraph.rules.owl import starter

SINGLE = PredicatePatch(single_valued=True)
MANY = 60


class Work:
    """Statements read by the gate, pairs compared, and statements shown to a shape."""

    read = compared = shown = 0


@pytest.fixture
def work(monkeypatch):
    work = Work()

    def count(owner, name, counter, size):
        original = getattr(owner, name)

        def counted(*arguments, **options):
            result = original(*arguments, **options)
            setattr(work, counter, getattr(work, counter) + size(arguments, result))
            return result

        monkeypatch.setattr(owner, name, counted)

    count(neighbourhood.Neighbourhood, "statements_of", "read", lambda _, found: len(found))
    count(pair_search.Bounds, "meets", "compared", lambda *_: 1)
    count(judge, "data_graph", "shown", lambda arguments, _: len(arguments[0]))

    def during(act):
        work.read = work.compared = work.shown = 0
        act()
        return work

    return during


def entity(world, name, type="Character"):
    return world.entities.add(EntityDraft(type=type, canonical_name=name))


def draft(subject, predicate, value=None, **more):
    field = {"object_entity_id": value.id} if hasattr(value, "id") else {"object_text": value}
    return ClaimDraft(subject_entity_id=subject.id, predicate=predicate, **field, **more)


def values(subject, predicate="likes", count=MANY):
    return [draft(subject, predicate, f"{subject.canonical_name} {n}") for n in range(count)]


def assert_linear(work, size):
    assert 0 < work.read <= 14 * size
    assert work.shown <= 14 * size
    assert work.compared <= 60 * size


@pytest.fixture
def crowd(world):
    """Someone with many values of a predicate that has since been made single-valued."""
    ada = entity(world, "Ada")
    world.claims.add_all(values(ada))
    world.ontology.update_predicate("likes", SINGLE, on_conflict="stage")
    return ada


def test_many_values_get_a_short_refusal_with_the_whole_count(author, world, work):
    world.claims.add_all(values(entity(world, "Ada")))
    refusal = author.unchanging(409, "PUT", "/predicates/likes", {"single_valued": True})
    assert (len(refusal["violations"]), refusal["violation_count"]) == (50, MANY - 1)
    assert f"There are {MANY - 2} more" in refusal["detail"]
    done = work(lambda: world.ontology.update_predicate("likes", SINGLE, on_conflict="stage"))
    assert_linear(done, MANY)
    assert world.conflicts.page().total == len(world.audit().violations) == MANY - 1


@pytest.mark.parametrize("resolution", ["reject_new", "correction", "growth"])
def test_one_decision_settles_one_value(world, resolution):
    world.claims.add_all(values(entity(world, "Ada"), count=10))
    world.ontology.update_predicate("likes", SINGLE, on_conflict="stage")
    for left in range(9, 0, -1):
        waiting = world.conflicts.page()
        assert waiting.total == left
        first = min(waiting, key=lambda c: world.claims.get(c.claim_id).sequence)
        world.conflicts.resolve(first.id, Choice(resolution=resolution, at=str(1100 - left)))
    assert world.audit().conforms
    assert not world.conflicts.page().total


def test_a_decision_in_a_crowd_can_be_undone(world, crowd):
    conflict = world.conflicts.page().items[5]
    world.conflicts.resolve(conflict.id, Choice(resolution="reject_new"))
    assert world.conflicts.reopen(conflict.id).status == "open"
    assert world.claims.page().total == MANY


def test_an_accepted_crowd_blocks_only_what_is_new(world, crowd, work):
    acyclic = PredicatePatch(acyclic=True)
    assert_linear(work(lambda: world.ontology.update_predicate("likes", acyclic)), MANY)
    with pytest.raises(Contradiction):
        world.claims.add(draft(crowd, "likes", "one more"))


@pytest.mark.parametrize("door", ["batch", "import", "merge"])
@pytest.mark.slow
def test_many_rivals_of_a_crowd_get_a_conflict_each(world, crowd, work, door):
    bor = entity(world, "Bor")
    rivals = [draft(crowd, "likes", f"rival {n}") for n in range(MANY)]
    table = "subject,predicate,object\n" + "".join(f"Ada,likes,{r.object_text}\n" for r in rivals)
    if door == "merge":
        world.ontology.update_predicate("likes", PredicatePatch(single_valued=False))
        world.claims.add_all(values(bor))
        world.ontology.update_predicate("likes", SINGLE, on_conflict="stage")
    act = {
        "batch": lambda: world.claims.add_all(rivals, on_conflict="stage"),
        "import": lambda: world.files.import_file(table.encode(), "rivals.csv"),
        "merge": lambda: world.entities.merge(crowd.id, bor.id),
    }[door]
    assert_linear(work(act), 2 * MANY)
    assert world.claims.page().total == MANY
    assert world.conflicts.page().total <= 3 * MANY


def test_many_values_in_turn_are_not_compared_in_pairs(world, work):
    ada = entity(world, "Ada")
    jobs = [
        draft(ada, "works_at", f"job {n}", valid_from=str(1000 + n), valid_until=str(1001 + n))
        for n in range(MANY)
    ]
    assert_linear(done := work(lambda: world.claims.add_all(jobs)), MANY)
    assert done.shown == 0


MAXIMUM = "[ a owl:Restriction ; owl:onProperty lore:owns ; owl:maxCardinality 2 ]"
RELATIVES = {
    "one holder": lambda w, ada, n: draft(entity(w, f"Knight {n}"), "wields", "Wisp"),
    "a maximum": lambda w, ada, n: draft(ada, "owns", f"sword {n}"),
    "opposites": lambda w, ada, n: draft(ada, "has_trait", ("dependent", "independent")[n % 2]),
    "incompatible": lambda w, ada, n: draft(ada, ("ally_of", "enemy_of")[n % 2], "Bor"),
    "ended": lambda w, ada, n: draft(ada, *(("is_alive",), ("died_in", "1000"))[n % 2]),
    "order": lambda w, ada, n: draft(ada, *(("born_in", "1010"), ("died_in", "1000"))[n % 2]),
    "true and false": lambda w, ada, n: draft(
        ada, "likes", "figs", truth_status=("CANON_TRUE", "IN_WORLD_TRUE")[n % 2]
    ),
}


@pytest.mark.parametrize("kind", RELATIVES)
@pytest.mark.slow
def test_every_kind_of_crowd_gets_about_a_conflict_a_claim(library, world, work, kind):
    world.ontology.replace(
        f"{starter()}\nlore:wields a owl:ObjectProperty, owl:InverseFunctionalProperty ."
        f"\nlore:Character rdfs:subClassOf {MAXIMUM} ."
    )
    off = ("single_value", "opposite", "incompatible", "ended", "order", "true_and_false")
    library.update_world(world.id, WorldPatch(disabled_rules=off))
    ada, size = entity(world, "Ada"), 24
    world.claims.add_all([RELATIVES[kind](world, ada, n) for n in range(size)])
    on = WorldPatch(disabled_rules=())
    assert_linear(work(lambda: library.update_world(world.id, on, on_conflict="stage")), size)
    assert size - 2 <= world.conflicts.page().total < size


def test_a_deep_loop_is_staged_for_the_work_of_refusing_it(world, work):
    places = [entity(world, f"Place {n}", "Place") for n in range(MANY)]
    world.claims.add_all([draft(a, "located_in", b) for a, b in pairwise(places)])
    closing = draft(places[-1], "located_in", places[0])

    def refuse():
        with pytest.raises(Contradiction):
            world.claims.add(closing)

    assert work(refuse).shown == MANY
    assert work(lambda: world.claims.add(closing, on_conflict="stage")).shown == MANY
    (conflict,) = world.conflicts.page()
    assert conflict.existing_hint.endswith(f"; and {MANY - 9} more")
    allow = Choice(resolution="exception", resolution_note="A ring world.")
    assert_linear(work(lambda: world.conflicts.resolve(conflict.id, allow)), MANY)
    assert_linear(work(world.audit), MANY)


def test_new_rules_judge_only_the_conflicts_that_they_bear_on(library, world, crowd, work):
    def switch_off(*rules):
        library.update_world(world.id, WorldPatch(disabled_rules=rules))

    calendar = Calendar.model_validate({"moments": [{"name": "the Sundering", "date": "1000"}]})
    for act in (
        lambda: world.ontology.update_predicate("unused", SINGLE),
        lambda: world.set_calendar(calendar),
        lambda: switch_off("cycle"),
    ):
        assert work(act).shown == 0
    assert world.conflicts.page().total == MANY - 1
    switch_off("single_value")
    assert world.conflicts.page().total == 0
