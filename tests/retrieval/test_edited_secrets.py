"""What is secret stays so when the text around it, or the world, is changed."""

import pytest

from loregraph import (
    Calendar,
    Chunking,
    ClaimPatch,
    DocumentPatch,
    EntityPatch,
    ExportOptions,
    ImportOptions,
    WorldPatch,
)


def seen_by_players(author, query):
    return [card.snippet_text for card in author.ask(query, audience="player").snippets]


@pytest.mark.parametrize(
    "edits",
    [
        ["Alice poisoned the king, slowly."],
        ["Alice poisoned the old king."],
        ["Alice poisoned the old king.", "Alice had poisoned the poor old king!"],
    ],
)
def test_a_reworded_passage_keeps_its_secret(author, edits):
    indexed = author.document("Alice poisoned the king.")
    alice, snippet = author.entity("Alice"), indexed.snippet_ids[0]
    claim = author.claim(alice, "poisoned", "the king", snippet_id=snippet, secret=True)
    for text in edits:
        author.world.documents.update(indexed.document_id, DocumentPatch(text=text))
        assert seen_by_players(author, "poisoned") == []
    author.world.claims.update(claim, ClaimPatch(secret=False))
    assert seen_by_players(author, "poisoned") == edits[-1:]
    author.world.claims.update(claim, ClaimPatch(secret=True))
    author.world.claims.delete(claim)
    assert seen_by_players(author, "poisoned") == []


def test_a_passage_that_is_replaced_is_public(author):
    indexed = author.document("Alice poisoned the king.")
    author.claim(
        author.entity("Alice"),
        "poisoned",
        "the king",
        snippet_id=indexed.snippet_ids[0],
        secret=True,
    )
    author.world.documents.update(indexed.document_id, DocumentPatch(text="Herons fish at dawn."))
    assert seen_by_players(author, "herons") == ["Herons fish at dawn."]


def test_cutting_a_passage_smaller_hides_every_piece_of_its_evidence(author):
    indexed = author.document(
        "Alice poisoned the king. Herons fish at dawn. Alice buried the king."
    )
    author.claim(
        author.entity("Alice"), "killed", "the king", snippet_id=indexed.snippet_ids[0], secret=True
    )
    small = Chunking(chunk_size_min=1, chunk_size_max=4, overlap_percentage=0)
    author.world.documents.index(indexed.document_id, small)
    assert seen_by_players(author, "Alice herons") == ["Herons fish at dawn."]


def test_a_lie_follows_its_passage_through_a_small_edit(author):
    indexed = author.document("Alice is a dragon.")
    author.claim(
        author.entity("Alice"), "is_a", "dragon", "CANON_FALSE", snippet_id=indexed.snippet_ids[0]
    )
    author.world.documents.update(indexed.document_id, DocumentPatch(text="Alice is a dragon!"))
    assert author.snippets("dragon") != []
    assert author.snippets("dragon", policy="NO_CANON_FALSE") == []


@pytest.mark.parametrize("field", ["author", "title"])
def test_a_document_that_bears_a_secret_name_is_hidden(author, field):
    author.document("Herons fish at dawn.", **{field: "Zorgle"})
    spy = author.entity("Zorgle")
    assert seen_by_players(author, "herons") != []
    author.world.entities.update(spy, EntityPatch(secret=True))
    assert seen_by_players(author, "herons") == []


def test_an_author_s_lorebook_imports_with_its_secrets(library, author, author_of):
    alice = author.entity("Alice", summary="A heron keeper.")
    author.claim(alice, "poisoned", "the king", secret=True)
    author.entity("Zorgle", secret=True, summary="A poisoned spy.")
    author.document("The well was poisoned.", secret=True)
    book = author.world.files.export(ExportOptions(format="sillytavern"))
    copy = author_of(library.create_world(f"Copy of {author.world.info.name}"))
    copy.world.files.import_file(book.data, book.filename)
    assert len(copy.snippets("poisoned")) == 3
    assert seen_by_players(copy, "poisoned Zorgle heron") == ["A heron keeper."]
    assert copy.entities("Zorgle", audience="player") == []


@pytest.mark.parametrize("filename", ["", "deeds.csv"])
def test_secret_true_covers_a_whole_file(author, filename):
    table = b"subject,predicate,object\nAlice,poisoned,the king\n"
    author.world.files.import_file(table, filename, ImportOptions(secret=["true"]))
    assert author.claims("poisoned") != []
    assert author.claims("poisoned", audience="player") == []


def test_a_player_s_export_stops_at_the_world_s_now(library, author):
    author.claim(author.entity("Alice"), "died_in", "1032")
    library.update_world(author.world.id, WorldPatch(now="1020"))
    export = author.world.files.export
    assert b"1032" not in export(ExportOptions(format="csv", audience="player")).data
    assert b"1032" in export(ExportOptions(format="csv")).data


def test_a_now_that_the_calendar_cannot_read_is_no_now(library, author):
    alice = author.entity("Alice")
    claim = author.claim(alice, "keeps", "herons")
    author.world.set_calendar(Calendar(eras=[{"name": "Chapter"}]))
    library.update_world(author.world.id, WorldPatch(now="Chapter 7"))
    author.world.set_calendar(Calendar())
    assert author.claims("herons") == author.claims("herons", as_entity_id=alice) == [claim]


def test_a_mention_follows_its_reworded_sentence(author):
    author.entity("Alice")
    document = author.document("Alice is here.").document_id
    (first,) = author.world.prose.extract_document(document)
    author.world.documents.update(document, DocumentPatch(text="Alice is there now."))
    assert [claim.id for claim in author.world.prose.extract_document(document)] == [first.id]


def test_a_text_that_is_a_secret_name_is_hidden_in_any_letter_case(author):
    author.entity("Vex", secret=True)
    alice = author.entity("Alice")
    author.claim(alice, "fears", "vex")
    verb = author.claim(alice, "fears", "to vex her aunt")
    assert author.claims("fears", audience="player") == [verb]


@pytest.mark.parametrize("route", ["/claims", "/entities", "/documents", "/conflicts"])
def test_an_author_s_route_does_not_pretend_to_take_an_audience(api, route):
    assert api.get(route, params={"audience": "player"}).status_code == 422
    assert api.get(route, params={"unknown": "player"}).status_code == 200
