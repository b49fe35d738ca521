from uuid import uuid4

import pytest

from loregraph import Calendar

TABLE = b"subject,predicate,object\nTam,born_in,1021\nTam,born_in,1030\nTam,,x\n"


def test_a_world_is_made_set_up_and_erased(visit, library):
    name = f"Mere {uuid4().hex}"
    home = visit(None).press("Create the world", name=name)
    assert home.text("h1") == name
    again = visit(None).press("Create the world", name=name, description="Wet.")
    assert (again.status, again.value("description")) == (409, "Wet.")
    refused = home.follow("Settings").press("Save", now="someday", cycle="")
    assert (refused.status, refused.value("now")) == (422, "someday")
    saved = refused.press("Save", now="1040", threshold="65%")
    info = library.world(name).info
    assert (info.now, info.disabled_rules) == ("1040", ("cycle",))
    assert info.common_knowledge_threshold == 0.65
    assert saved.press("Erase it for good", confirm="no").status == 422
    assert "erased" in saved.press("Erase it for good", confirm=name).text(".notice")
    assert name not in [info.name for info in library.worlds(limit=10_000)]


def test_a_calendar_is_typed_in(visit, world, entry, say):
    say(entry("Guild", "Faction"), "founded_in", "3 Thaw 93 PR")
    era = {"era0_name": "Post Reckoning", "era0_abbreviation": "PR", "era0_starts": "1"}
    refused = visit(world, "/calendar").press("Save", months="Thaw 20\r\nFrost", **era)
    assert "“Frost” cannot be read" in refused.text(".problem")
    saved = refused.press("Save", months="Thaw 20\r\nLong Frost, 30 days")
    assert [(m.name, m.days) for m in world.calendar.months] == [("Thaw", 20), ("Long Frost", 30)]
    assert saved.follow("Timeline").texts(".year") == ["93 PR"]


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"leap": None, "year_zero": False},
        {"eras": [{"name": "Chapter"}], "moments": [{"name": "Act: One", "date": "Chapter 3"}]},
        {
            "months": [{"name": "Thaw", "days": 30}, {"name": "Yule", "days": 0}],
            "leap": {"every": 5, "except_every": 50, "month": "Yule", "days": 2},
            "eras": [
                {"name": "Before", "starts": 0, "counts_down": True, "aliases": ["BF", "Ere"]},
                {"name": "After", "abbreviation": "AF", "starts": 1},
            ],
        },
    ],
)
def test_saving_a_calendar_untouched_changes_nothing(visit, world, given):
    world.set_calendar(Calendar(**given))
    assert visit(world, "/calendar").press("Save").status == 200
    assert world.calendar.model_dump() == Calendar(**given).model_dump()


def test_a_file_is_tried_imported_and_exported(visit, world):
    files = visit(world, "/files")
    assert "No file came" in files.press("Import").text(".problem")
    tried = files.press("Import", file=("tam.csv", TABLE), dry_run="on")
    assert "Nothing was stored" in tried.text(".notice")
    assert world.claims.page().total == 0
    report = files.press("Import", file=("tam.csv", TABLE))
    assert report.texts(".figures div") == ["New entries1", "New claims1", "Claims waiting1"]
    assert report.texts(".report h3") == ["Contradictions 1", "Left out 1"]
    assert report.follow("Decide").texts(".sides .said")[1] == "Tam was born in 1030"
    exported = files.press("Download", format="csv").response
    assert "1021" in exported.text
    assert exported.headers["content-disposition"].startswith("attachment")


def test_a_rule_that_claims_break_is_refused_or_staged(visit, world, entry, say):
    wren = entry("Wren")
    say(wren, "sworn_to", "the queen"), say(wren, "sworn_to", "the duke")
    form = visit(world, "/rules").follow("sworn to")
    refused = form.press("Save", single_valued="on", opposites="the lake / the hill")
    assert (refused.status, refused.value("single_valued")) == (409, "on")
    rules = refused.press("Save anyway, and send the conflicts to the inbox")
    assert "sworn to only one at a time1 pair of opposites 2" in rules.texts("tr")
    assert world.conflicts.page().total == 1
    assert form.press("Save", symmetric="on").status == 412


@pytest.mark.parametrize("name", ["has_trait", "died_in", "has_father"])
def test_saving_a_predicate_untouched_changes_nothing(visit, world, name):
    saved = visit(world, "/rules/predicate", name=name).press("Save")
    assert "No rule is different" in saved.text(".notice")
    assert world.ontology.version == 1


def test_the_ontology_goes_down_and_up(visit, world):
    rules = visit(world, "/rules")
    turtle = rules.follow("Download it").response.content
    turtle += b"\nlore:sworn_to a owl:ObjectProperty, owl:FunctionalProperty ."
    assert rules.press("Upload", file=("o.ttl", b"not turtle")).status == 422
    assert "sworn" in rules.press("Upload", file=("o.ttl", turtle)).text(".notice li")
    assert world.ontology.predicate("sworn to").single_valued
