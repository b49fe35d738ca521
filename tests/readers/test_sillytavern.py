import json

import pytest

from loregraph.errors import Invalid
from readers.reading import Read, picture

BOOK = {
    "name": "Ravenmoor",
    "entries": {
        "0": {"key": ["Aldren", "king"], "comment": "Aldren", "content": "Dead.", "odd": [1]},
        "4": {"key": ["forest"], "comment": "forest", "content": " Dark.\r\n", "order": 7},
        "9": {"key": ["Twist"], "comment": "", "content": "He lives.", "disable": True},
        "12": {"key": [], "content": ""},
    },
}
CARD = {
    "spec": "chara_card_v3",
    "data": {
        "name": "Mira",
        "description": "{{char}} rows.",
        "first_mes": "Hello.",
        "character_book": {"entries": [{"id": 3, "keys": ["boat"], "content": "{{char}}'s."}]},
    },
}


def test_entries_are_documents_and_keys_are_not_names():
    read = Read(json.dumps(BOOK), "book.json")
    assert [(d.title, d.secret) for d in read.documents] == [
        *[("Aldren", None), ("forest", None), ("Twist", True), ("Entry 12", None)]
    ]
    assert [(entity.ref.name, entity.aliases) for entity in read.entities] == [("Aldren", ())]


def test_the_book_can_be_written_again_from_its_documents():
    book = {"entries": {}}
    for document in Read(json.dumps(BOOK), "book.json").documents:
        kept = document.provenance["sillytavern"]
        book |= kept.get("book", {})
        book["entries"][kept["uid"]] = {"content": document.text} | kept["entry"]
    assert book == BOOK


@pytest.mark.parametrize("data", [json.dumps(CARD), picture(chara={"name": "Old"}, ccv3=CARD)])
def test_a_card_and_its_book(data):
    card, entry = Read(data, "mira").documents
    assert (card.text, card.note_of.name, card.note_of.type) == ("Mira rows.", "Mira", "Character")
    assert card.provenance["sillytavern"]["card"]["data"]["first_mes"] == "Hello."
    assert (entry.place, entry.text) == ("entry 3", "Mira's.")


@pytest.mark.parametrize(
    ("data", "cause"), [(picture(), "no character card"), (picture(chara=CARD)[:80], "damaged")]
)
def test_a_picture_without_a_whole_card(data, cause):
    with pytest.raises(Invalid, match=cause):
        Read(data, "mira.png")
