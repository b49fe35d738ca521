import pytest

from canon.author import NOBODY, ids

NOVEL = " ".join(f"The tide rose for the {number}th time." for number in range(300))


def test_a_document_is_stored_edited_and_deleted(author):
    bare = author.document("Once.")
    assert bare.items() >= {"author": None, "provenance": None, "secret": False}.items()
    fields = {"author": "Wren", "in_world_date": "long ago", "provenance": {"page": [1, None]}}
    full = author.document(" Twice.\r\n", kind="shopping list", secret=True, **fields)
    assert full.items() >= (fields | {"text": " Twice.\r\n", "kind": "shopping list"}).items()
    assert author.get("/documents") == [bare, full]
    path, patch = f"/documents/{full['id']}", {"text": "Thrice.", "mode": "MYTHIC", "author": ""}
    assert author.send(200, "PATCH", path, patch).items() >= patch.items()
    assert author.get(path).items() >= (fields | patch).items()
    for wrong in ({"mode": "TRUE"}, {"text": " \n"}, {"title": ""}, {"pages": 3}):
        author.refused(422, "PATCH", path, wrong)
    author.delete("documents", full)
    author.refused(404, "GET", path)
    assert author.get("/documents") == [bare]


def test_search_takes_a_body_or_url_parameters(author):
    def found(search):
        answer = author.post("/documents/search", search)
        assert author.post("/documents/search", **search) == answer
        return answer["total"], ids(answer["results"])

    annals = author.document("The LAKE froze.")
    ballad = author.document("He sleeps.", title="The Lake King", mode="MYTHIC", kind="BALLAD")
    assert found({"query": "lake"}) == (2, ids([annals, ballad]))
    for narrower in ({"mode": "MYTHIC"}, {"kind": "ballad"}):
        assert found({"query": "lake"} | narrower) == (1, [ballad["id"]])
    assert found({"offset": 1, "limit": 1}) == (2, [ballad["id"]])
    author.send(200, "PATCH", f"/documents/{annals['id']}", {"text": "The sea froze."})
    assert found({"query": "lake"}) == (1, [ballad["id"]])
    for _ in range(9):
        author.document("More.")
    assert (found({})[0], len(found({})[1])) == (11, 10)


@pytest.mark.parametrize(
    ("sizes", "fewest", "most"),
    [
        (None, 300, 800),
        ({"chunk_size_max": 100}, 50, 100),
        ({"chunk_size_min": 900}, 900, 1800),
        ({"chunk_size_min": 7, "chunk_size_max": 70, "overlap_percentage": 0}, 7, 70),
    ],
)
def test_indexing_cuts_snippets_of_the_sizes_asked_for(author, sizes, fewest, most):
    path = f"/documents/{author.document(NOVEL)['id']}"
    indexed = author.post(f"{path}/index", sizes)
    cards = author.get(f"{path}/snippets")
    assert indexed["document_id"] == author.get(path)["id"]
    assert indexed["snippet_ids"] == [card["snippet_id"] for card in cards]
    assert indexed["snippets_created"] == len(cards) > 1
    for card in cards:
        assert NOVEL[card["start_char"] : card["end_char"]] == card["snippet_text"]
        assert fewest <= len(card["snippet_text"].split()) <= most
    assert author.unchanging(200, "POST", f"{path}/index", sizes) == indexed
    author.refused(422, "POST", f"{path}/index", {"chunk_size_min": 9, "chunk_size_max": 8})


def test_a_snippet_is_a_card_with_its_mentions(author, king, world):
    snippet = author.snippet("He sleeps.", mode="MYTHIC", author="Wren", in_world_date=1040)
    expected = {
        "object_type": "SNIPPET",
        "snippet_id": snippet["id"],
        "world_id": world.id,
        "snippet_text": "He sleeps.",
        "start_char": 0,
        "end_char": 10,
        "document_title": "Annals",
        "document_kind": "CHRONICLE",
        "document_mode": "MYTHIC",
        "document_author": "Wren",
        "in_world_date": "1040",
        "similarity_score": None,
        "reliability_label": "MYTHIC_SOURCE",
        "reintroduced_claim": False,
        "mentions": [],
    }
    assert snippet.items() >= expected.items()
    path, draft = f"/snippets/{snippet['id']}", {"entity_id": king["id"], "mention_text": "He"}
    mention = author.send(201, "POST", f"{path}/mentions", draft)
    assert mention.items() >= (draft | {"confidence": 1.0, "snippet_id": snippet["id"]}).items()
    assert author.get(f"{path}/mentions") == author.get(path)["mentions"] == [mention]
    author.refused(404, "POST", f"{path}/mentions", draft | {"entity_id": NOBODY})
    author.refused(422, "POST", f"{path}/mentions", draft | {"confidence": 1.1})
    other = author.snippet("Elsewhere.")
    assert other["reliability_label"] == "CANON_SOURCE"
    author.refused(404, "DELETE", f"/snippets/{other['id']}/mentions/{mention['id']}")
    author.send(204, "DELETE", f"{path}/mentions/{mention['id']}")
    assert author.get(f"{path}/mentions") == []


def test_auto_linking_finds_the_longest_name_in_any_script_once(author, king):
    author.entity("Aldren")
    author.entity("Rave")
    named = [king, author.entity("Maren", aliases=["Марена"]), author.entity("湖城", "Place")]
    snippet = author.snippet("King Aldren met Марена at Ravenmoor. 他们去了湖城。King Aldren wept.")
    path = f"/snippets/{snippet['id']}"
    mentions = author.post(f"{path}/auto-link")
    assert sorted(mention["entity_id"] for mention in mentions) == sorted(ids(named))
    assert {mention["mention_text"] for mention in mentions} == {"King Aldren", "Марена", "湖城"}
    assert author.unchanging(200, "POST", f"{path}/auto-link") == mentions
    strict = author.post(f"{path}/auto-link", {"overwrite": True, "confidence_threshold": 1})
    assert {mention["mention_text"] for mention in strict} == {"King Aldren", "湖城"}
    assert not set(ids(strict)) & set(ids(mentions))
