"""A random graph in the world's vocabulary, dense enough to reach every arm of every query."""

from loregraph.store.terms import LG, PROV, RDF, literal, thing

TRUTHS = ["CANON_TRUE"] * 3 + ["CANON_FALSE", "IN_WORLD_TRUE", "DISPUTED", "UNKNOWN"]
STATES = ["active"] * 3 + ["staged", "superseded", "rejected"]


def tangle(random, prefix):
    """Its nodes, and its triples."""
    counts = {"Entity": 12, "Document": 6, "Snippet": 30, "Claim": 60, "Mention": 15}
    nodes = {kind: [thing(f"{prefix}{kind}{i}") for i in range(n)] for kind, n in counts.items()}
    true = [literal(True)]
    texts = [literal(f"words {i}") for i in range(9)]
    numbers = [literal(i) for i in range(9)]
    chances = {
        "Entity": [(LG.fiction, true, 0.4), (LG.secret, true, 0.2)],
        "Document": [
            (LG.mode, [LG.STRICT, LG.MYTHIC], 1),
            (LG.secret, true, 0.2),
            (LG.text, texts, 1),
        ],
        "Snippet": [
            (LG.document, nodes["Document"], 1),
            (LG.text, texts, 1),
            (LG.startChar, numbers, 1),
            (LG.endChar, numbers, 1),
            (LG.retired, true, 0.2),
        ],
        "Claim": [
            (RDF.subject, nodes["Entity"], 1),
            (RDF.object, nodes["Entity"] + texts + true, 1),
            (LG.truth, [LG[truth] for truth in TRUTHS], 1),
            (LG.state, [LG[state] for state in STATES], 1),
            (PROV.wasDerivedFrom, nodes["Snippet"], 0.7),
            (PROV.wasAttributedTo, nodes["Entity"], 0.3),
            (LG.gloss, texts, 0.2),
            (LG.secret, true, 0.2),
        ],
        "Mention": [(LG.snippet, nodes["Snippet"], 1), (LG.entity, nodes["Entity"], 1)],
    }
    triples = []
    for kind, some in nodes.items():
        for node in some:
            triples.append((node, RDF.type, LG[kind]))
            for predicate, values, chance in chances[kind]:
                if random.random() < chance:
                    triples.append((node, predicate, random.choice(values)))
    return [node for some in nodes.values() for node in some], triples
