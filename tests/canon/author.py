"""An author at work on one world, over HTTP."""

from datetime import UTC, datetime

from loregraph.ledger.graphs import Graphs

NOBODY = "99999999-9999-4999-8999-999999999999"


def triples(library, world_id):
    """All that the store holds of a world, in its graph and in its history."""
    select = library._store.select
    return [
        set(select(f"SELECT ?s ?p ?o {{ GRAPH {g} {{ ?s ?p ?o }} }}")) for g in Graphs.of(world_id)
    ]


def this_moment():
    return datetime.now(UTC).isoformat()


def ids(things):
    return [thing["id"] for thing in things]


def body(subject, predicate, value=None, **fields):
    """A claim's body. Its object is text, an entity, or nothing."""
    if isinstance(value, dict):
        fields["object_entity_id"] = value["id"]
    elif value is not None:
        fields["object_text"] = value
    return {"subject_entity_id": subject["id"], "predicate": predicate, **fields}


def conflict_of(staged):
    (conflict,) = staged["conflicts_detected"]["conflicts"]
    return conflict


class Author:
    def __init__(self, api, library, world):
        self.api, self._library, self._world = api, library, world

    def send(self, status, method, path, json=None, /, **params):
        # A relative path of "" would gain a trailing slash.
        url = str(self.api.base_url).rstrip("/") + path
        response = self.api.request(method, url, json=json, params=params)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def unchanging(self, status, method, path, json=None, **params):
        """Send a request that must leave the store as it was."""
        before = triples(self._library, self._world.id)
        answer = self.send(status, method, path, json, **params)
        assert triples(self._library, self._world.id) == before
        return answer

    def refused(self, status, method, path, json=None, **params):
        """The `detail` of a refusal, which must change nothing."""
        return str(self.unchanging(status, method, path, json, **params)["detail"])

    def get(self, path, **params):
        return self.send(200, "GET", path, **params)

    def post(self, path, json=None, **params):
        return self.send(200, "POST", path, json, **params)

    def entity(self, name, type="Character", **fields):
        return self.send(201, "POST", "/entities", {"type": type, "canonical_name": name, **fields})

    def document(self, text, **fields):
        heading = {"mode": "STRICT", "kind": "CHRONICLE", "title": "Annals"}
        return self.send(201, "POST", "/documents", heading | {"text": text} | fields)

    def snippet(self, text, **fields):
        """The one snippet of a new, short document."""
        (id,) = self.post(f"/documents/{self.document(text, **fields)['id']}/index")["snippet_ids"]
        return self.get(f"/snippets/{id}")

    def claim(self, *statement, **fields):
        return self.send(201, "POST", "/claims", body(*statement, **fields))

    def stage(self, *statement, **fields):
        return self.send(202, "POST", "/claims", body(*statement, **fields), on_conflict="stage")

    def contradiction(self, *statement, **fields):
        """The rules that refuse a claim."""
        answer = self.unchanging(409, "POST", "/claims", body(*statement, **fields))
        assert answer["detail"].startswith("Lore inconsistency: ")
        return [violation["rule"] for violation in answer["violations"]]

    def reread(self, claim, *fields):
        """A claim as it now stands: whole, or one field, or a tuple of several."""
        now = self.get(f"/claims/{claim['id']}")
        values = tuple(now[field] for field in fields)
        return values[0] if len(values) == 1 else values or now

    def states(self, *claims):
        return [self.reread(claim, "state") for claim in claims]

    def edit(self, claim, **fields):
        return self.send(200, "PATCH", f"/claims/{claim['id']}", fields)

    def delete(self, kind, thing):
        return self.send(200, "DELETE", f"/{kind}/{thing['id']}")

    def conflict(self, conflict):
        return self.get(f"/conflicts/{conflict['id']}")

    def resolve(self, conflict, resolution, **fields):
        return self.post(
            f"/conflicts/{conflict['id']}/resolve", {"resolution": resolution, **fields}
        )

    def cannot_resolve(self, status, conflict, resolution, **fields):
        choice = {"resolution": resolution, **fields}
        return self.refused(status, "POST", f"/conflicts/{conflict['id']}/resolve", choice)

    def reopen(self, conflict):
        return self.post(f"/conflicts/{conflict['id']}/reopen")

    def conforms(self):
        return self.post("/audit")["conforms"]
