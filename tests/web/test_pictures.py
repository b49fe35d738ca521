from itertools import combinations

import pytest

from loregraph import Calendar, ClaimPatch, WorldPatch


def places(page, label):
    nodes = page.soup.select(f"[aria-label='{label}'] a")
    return [(a.title.get_text(), float(a.rect["x"]), float(a.rect["y"])) for a in nodes]


def test_a_family_stands_in_columns_by_generation(visit, lakelands, path_of):
    page = visit(lakelands, path_of(lakelands, "Queen Elin") + "/graph")
    columns = {}
    for title, x, _ in sorted(places(page, "Family tree"), key=lambda place: place[1:]):
        columns.setdefault(x, []).append(title.split(",")[0])
    assert list(columns.values()) == [
        ["Osric Reed", "Queen Maren"],
        ["King Aldren", "Queen Isaude"],
        ["Queen Elin", "Prince Tam"],
    ]
    father = page.follow("King Aldren")
    assert "Karsk, False" in [title for title, *_ in places(father, "Ties")]


def test_a_rumoured_father_is_a_tie_and_not_family(visit, world, entry, say):
    tam = entry("Tam")
    say(tam, "has_father", entry("Corvin"), truth_status="DISPUTED")
    page = visit(world, f"/entities/{tam.id}/graph")
    assert places(page, "Family tree") == []
    assert places(page, "Ties")[1][0] == "Corvin, Disputed"


def test_the_timeline_is_in_story_order_and_follows_changes(visit, world, entry, say):
    wren, tam = entry("Wren"), entry("Tam")
    died = say(wren, "died_in", "about 1060")
    assert visit(world, "/timeline").texts(".year") == ["1060"]
    say(wren, "born_in", "44 BC"), say(tam, "born_in", "the Long Night")
    title = say(tam, "has_title", "Heir", valid_until="1055")
    assert visit(world, "/timeline").texts(".year") == ["44 BC", "1055", "1060"]
    assert visit(world, f"/entities/{tam.id}/timeline").texts(".year") == ["1055"]
    world.claims.update(title.id, ClaimPatch(valid_from="3 March 1021"))
    world.claims.delete(died.id)
    assert visit(world, "/timeline").texts(".year") == ["44 BC", "1021"]
    assert visit(world, "/timeline", **{"from": "1000", "to": "1021"}).texts(".year") == ["1021"]
    assert visit(world, "/timeline", to="whenever").value("to") == "whenever"


def test_a_present_that_the_calendar_cannot_read_stops_no_page(visit, library, world, entry, say):
    wren = entry("Wren")
    say(wren, "born_in", "1009")
    library.update_world(world.id, WorldPatch(now="March 1040"))
    world.set_calendar(Calendar(months=[{"name": "Thaw", "days": 30}]))
    assert visit(world, "/timeline").texts(".year") == ["1009"]
    assert visit(world, f"/entities/{wren.id}/beliefs").texts(".said") == ["Wren was born in 1009"]


@pytest.fixture(scope="module")
def royals(library, real_data):
    world = library.create_world("Royals in pictures")
    world.files.import_file((real_data / "royal92.ged").read_bytes(), "royal92.ged")
    return world


def test_no_two_royals_overlap(visit, royals, path_of):
    for name in ("Victoria Hanover", "George III Hanover", "Edward VII Wettin"):
        nodes = places(visit(royals, path_of(royals, name) + "/graph"), "Family tree")
        assert len(nodes) > 20
        for (_, x1, y1), (_, x2, y2) in combinations(nodes, 2):
            assert abs(x1 - x2) > 170 or abs(y1 - y2) > 42


def test_the_bars_of_a_long_timeline_hold_every_event(visit, royals):
    page = visit(royals, "/timeline")
    counts = [int(bar.rsplit(": ")[-1].split()[0]) for bar in page.texts(".overview title")]
    assert len(page.texts(".event")) == 40
    assert page.text("figcaption").startswith(f"{sum(counts):,} events")
    closer = page.follow(f": {max(counts)} events")
    assert closer.text("figcaption").startswith(f"{max(counts)} events")
