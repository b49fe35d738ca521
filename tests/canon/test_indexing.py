"""Claims and mentions follow their passages as a document changes."""

import pytest

from canon.author import conflict_of, ids

TEXT = "King Aldren loved the lake. It rained all spring. King Aldren died in 1032. The bells rang."


@pytest.fixture
def snippet(author):
    return author.snippet(TEXT, secret=True)


@pytest.fixture
def death(author, king, snippet):
    return author.claim(king, "died_in", "1032", snippet_id=snippet["id"])


def rewrite(author, snippet, text):
    author.send(200, "PATCH", f"/documents/{snippet['document_id']}", {"text": text})
    return author.get(f"/documents/{snippet['document_id']}/snippets")


def source_of(author, claim):
    return author.get(f"/snippets/{author.reread(claim, 'snippet_id')}")


def test_an_unchanged_passage_keeps_its_id_wherever_it_moves(author):
    chapter = "# Two\n\nThe king died."
    snippet = author.snippet(chapter)
    author.unchanging(200, "POST", f"/documents/{snippet['document_id']}/index")
    text = f"# One\n\nThe king was born.\n\n{chapter}"
    _, moved = rewrite(author, snippet, text)
    assert moved["snippet_id"] == snippet["id"]
    assert text[moved["start_char"] : moved["end_char"]] == chapter


@pytest.mark.parametrize("word", ["rained", "loved"])
def test_a_claim_and_a_mention_follow_an_edit_elsewhere(author, snippet, death, word):
    mentions = author.post(f"/snippets/{snippet['id']}/auto-link")
    (edited,) = rewrite(author, snippet, TEXT.replace(word, "froze"))
    source = source_of(author, death)
    assert (source["id"], ids(source["mentions"])) == (edited["snippet_id"], ids(mentions))
    author.refused(404, "GET", f"/snippets/{snippet['id']}")


def test_a_claim_follows_its_sentence_into_smaller_snippets(author, snippet, death):
    author.post(f"/documents/{snippet['document_id']}/index", {"chunk_size_max": 6})
    source = source_of(author, death)
    assert "died in 1032" in source["snippet_text"] != TEXT
    assert not source["retired"]


def test_a_passage_that_is_gone_stays_as_evidence_and_can_return(author, snippet, death):
    (edited,) = rewrite(author, snippet, TEXT.replace("died in 1032", "lived on"))
    assert edited["snippet_id"] != snippet["id"]
    assert source_of(author, death).items() >= {"snippet_text": TEXT, "retired": True}.items()
    assert [card["snippet_id"] for card in rewrite(author, snippet, TEXT)] == [snippet["id"]]
    assert not source_of(author, death)["retired"]


def test_the_evidence_for_a_resolution_stays(author, king, snippet):
    author.claim(king, "works_at", "the mill")
    conflict = conflict_of(author.stage(king, "works_at", "the forge"))
    author.resolve(conflict, "correction", evidence_snippet_id=snippet["id"])
    rewrite(author, snippet, "Nothing happened.")
    assert author.get(f"/snippets/{snippet['id']}")["snippet_text"] == TEXT


def test_a_restored_claim_has_its_evidence_again(author, snippet, death):
    author.delete("claims", death)
    rewrite(author, snippet, "Nothing happened.")
    author.post(f"/claims/{death['id']}/restore")
    assert source_of(author, death).items() >= {"snippet_text": TEXT, "retired": True}.items()


def test_claims_outlive_their_document_and_keep_its_secrecy(author, snippet, death):
    author.delete("documents", {"id": snippet["document_id"]})
    assert author.reread(death, "snippet_id", "secret") == (None, True)
    author.refused(404, "GET", f"/snippets/{snippet['id']}")


@pytest.mark.parametrize("text", [TEXT, "Nothing happened."])
def test_so_does_a_claim_that_was_deleted_meanwhile(author, snippet, death, text):
    author.delete("claims", death)
    rewrite(author, snippet, text)
    author.delete("documents", {"id": snippet["document_id"]})
    restored = author.post(f"/claims/{death['id']}/restore")
    assert (restored["snippet_id"], restored["secret"]) == (None, True)
