"""A guard and a spy are asked the same question, and are given different lore.

Run it with `python examples/guard_and_spy.py`. It needs no server and no model, and keeps nothing.
"""

import loregraph
from loregraph import BeliefDraft, ClaimDraft, ContextRequest, EntityDraft, VerifyRequest

QUESTION = "What did the king die of?"

with loregraph.open(settings=loregraph.Settings(embeddings="off")) as library:
    world = library.create_world("The Fens")
    king, guard, spy = (
        world.entities.add(EntityDraft(type="Character", canonical_name=name))
        for name in ("King Oren", "Bram", "Ysolde")
    )
    death = ClaimDraft(subject_entity_id=king.id, predicate="died_of")

    # Everyone believes a myth, unless it is recorded that they do not.
    myth = world.claims.add(death.but(object_text="marsh fever", truth_status="IN_WORLD_TRUE"))
    world.beliefs.add(spy.id, BeliefDraft(claim_id=myth.id, believes=False))

    # Nobody knows a secret, unless it is recorded that they do.
    truth = world.claims.add(death.but(object_text="nightshade", secret=True))
    world.beliefs.add(spy.id, BeliefDraft(claim_id=truth.id))

    for role, speaker in [("guard", guard), ("spy", spy)]:
        context = world.prompts.context(ContextRequest(query=QUESTION, as_entity_id=speaker.id))
        print(f"=== The {role}'s prompt\n{context.prompt}\n")

    line = "King Oren died of nightshade."
    print(f"=== If each said: {line}")
    for speaker in (guard, spy):
        request = VerifyRequest(query=QUESTION, answer=line, as_entity_id=speaker.id)
        kinds = [finding.kind for finding in world.prompts.verify(request).findings]
        print(f"{speaker.canonical_name}: {', '.join(kinds) or 'ok'}")
