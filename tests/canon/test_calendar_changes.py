"""A new calendar reads every stored date anew."""

from canon.author import body, ids

MONTHS = "Dawnmarch Blossomveil Sunreach Emberwake Harvestshade Frostfall Nightveil Stardrift"
THELLADE = {
    "months": [{"name": name, "days": 20} for name in MONTHS.split()],
    "eras": [{"name": "PR"}],
}


def test_thellades_dates_are_ordered_and_a_day_that_it_lacks_is_reported(author):
    assert len(author.get("/calendar")["months"]) == 12
    author.send(200, "PUT", "/calendar", THELLADE)
    assert author.get("/calendar")["months"] == THELLADE["months"]
    town, tomb = author.entity("Town", "Place"), author.entity("Tomb", "Place")
    assert author.claim(town, "founded_in", "15 Sunreach 212 PR")["warnings"] == []
    assert author.contradiction(town, "destroyed_in", "03 Nightveil -342 PR") == ["order"]
    (warning,) = author.claim(tomb, "founded_in", "24 Stardrift 93 PR")["warnings"]
    assert "20 days" in warning["contradiction_reason"]
    bounded = body(tomb, "has_title", "Ruin", valid_from="24 Stardrift 93 PR")
    assert "20 days" in author.refused(422, "POST", "/claims", bounded)


def test_a_preview_names_lost_dates_and_new_conflicts_and_stores_nothing(author, king):
    author.send(200, "PATCH", "", {"now": "June 1040"})
    town = author.entity("Town", "Place")
    reign = author.claim(king, "ruler_of", town, valid_from="March 1020")
    founded = author.claim(town, "founded_in", "15 Sunreach 212 PR")
    destroyed = author.claim(town, "destroyed_in", "03 Nightveil -342 PR")
    never = author.claim(king, "born_in", "24 Stardrift 93 PR")
    preview = author.unchanging(200, "PUT", "/calendar", THELLADE, dry_run=True)
    assert [(d["claim_id"], d["field"], d["text"]) for d in preview["unreadable_dates"]] == [
        (None, "now", "June 1040"),
        (reign["id"], "valid_from", "March 1020"),
        (never["id"], "object_text", "24 Stardrift 93 PR"),
    ]
    assert (preview["dates_changed"], [c["rule"] for c in preview["conflicts"]]) == (3, ["order"])
    assert "this calendar" in author.refused(409, "PUT", "/calendar", THELLADE)
    adopted = author.send(200, "PUT", "/calendar", THELLADE, on_conflict="stage")
    assert author.get("/conflicts") == adopted["conflicts"] != []
    assert author.states(founded, destroyed) == ["active", "active"]
    assert author.reread(reign, "valid_from") == "March 1020"
    author.send(200, "PUT", "/calendar", {})
    assert author.get("/conflicts") == []


def test_moving_a_moment_moves_every_claim_dated_by_it(author, king):
    def set_flood(year):
        author.send(200, "PUT", "/calendar", {"moments": [{"name": "the Flood", "date": year}]})

    set_flood("1000")
    kept, deleted = (author.claim(king, "has_title", t, valid_from="the Flood") for t in "AB")
    author.delete("claims", deleted)
    assert ids(author.get("/claims", at="1010")) == [kept["id"]]
    assert ids(author.get("/claims", at="1010", state="deleted")) == [deleted["id"]]
    set_flood("1020")
    assert (
        author.get("/claims", at="1010") == author.get("/claims", at="1010", state="deleted") == []
    )
    assert len(author.get(f"/claims/{kept['id']}/history")) == 1
