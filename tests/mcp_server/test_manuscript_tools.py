"""An assistant reads a manuscript, and keeps to what a reader knows."""

from pathlib import Path

from loregraph import ImportOptions

BOOK = Path(__file__).parents[2] / "examples" / "saltby.md"


def test_an_assistant_reviews_proposals_and_gives_no_spoiler(lakelands, author):
    world = lakelands.create_world("Saltby")
    world.files.import_file(BOOK.read_bytes(), BOOK.name, ImportOptions(split="chapters"))

    def ask(tool, **arguments):
        return author.ask(tool, world="Saltby", **arguments)

    assert "new proposals" in ask("read_manuscript")
    assert "Amos Vane is dead" in ask("list_proposals", kind="claim")
    assert "Piers Vane" in ask(
        "decide_proposals", ids=["Piers"], decision="mend", value="Piers Vane"
    )
    assert "2 proposals accepted" in ask(
        "decide_proposals", ids=["Amos Vane is dead"], decision="accept"
    )
    assert "is dead" in ask("get_entity", name="Amos")
    assert "is dead" not in ask("get_entity", name="Amos", up_to="Chapter 2")
    assert "December" not in ask("search_lore", query="Amos died in December", up_to="Chapter 2")
