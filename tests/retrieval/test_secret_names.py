"""A secret entity's names, past and present, are hidden wherever and however they are written."""

import pytest

import loregraph
from loregraph import ClaimDraft, EntityPatch, ExportOptions, Source
from loregraph.lore.linking import NameFinder, readings

CIRCLE = "The Ashen Circle"


def shown(author, query="lake Ashen Circle Vex", **reader):
    reader = reader or {"audience": "public"}
    exported = author.world.files.export(ExportOptions(**reader)).data.decode()
    return author.ask(query, **reader).model_dump_json(exclude={"query"}) + exported


def test_former_names_still_hide_after_a_restart(tmp_path, author_of):
    with loregraph.open(tmp_path) as library:
        author = author_of(library.create_world("Marsh"))
        entities, mira = author.world.entities, author.entity("Mira")
        vex = author.entity("Vex", aliases=["Nightjar"], secret=True)
        twin = author.entity("Quill")
        public = author.snippet("The lake is cold.")
        for name in ("Vex", "Nightjar", "Quill", "Quillon"):
            author.snippet(f"{name} swam the lake.")
            author.claim(mira, "saw", f"{name} by the lake")
        assert len(author.claims("lake", audience="player")) == 2
        entities.update(vex, EntityPatch(canonical_name="Morrow", aliases=[]))
        entities.update(twin, EntityPatch(canonical_name="Quillon"))
        entities.merge(vex, twin)
        entities.update(vex, EntityPatch(aliases=[]))
        assert author.snippets("lake", audience="player") == [public]
        assert author.claims("lake", audience="player") == []
    with loregraph.open(tmp_path) as library:
        author = author_of(library.world("Marsh"))
        assert author.snippets("lake", audience="player") == [public]
        assert author.claims("lake", audience="player") == []
        author.world.entities.update(vex, EntityPatch(secret=False))
        assert len(author.claims("lake", audience="player")) == 4


@pytest.mark.parametrize("secret_first", [True, False])
def test_a_secret_name_is_hidden_in_every_field(author, world, secret_first):
    calendar = loregraph.Calendar(moments=[{"name": f"the rise of {CIRCLE}", "date": "1000"}])
    world.set_calendar(calendar)
    circle = author.entity(CIRCLE, secret=secret_first)
    mira = author.entity(
        "Mira",
        "AshenCircleAgent",
        summary=f"Spies on the lake for {CIRCLE}.",
        description="The Ashen Circle's best.",
        aliases=["Heron", "Hand of the Ashen Circle"],
        tags=["ashen-circle", "ferry"],
    )
    author.claim(mira, "rows_on", "the lake")
    author.claim(mira, f"spies for {CIRCLE}", "the lake")
    author.claim(mira, "paidByAshenCircle", "the lake")
    author.claim(author.entity(f"Herald of {CIRCLE}"), "rows_on", "the lake")
    for fields in (
        {"source": Source(label="ashen_circle_ledger.md")},
        {"context": "ashen circle dream"},
        {"valid_from": f"the rise of {CIRCLE}"},
    ):
        author.claim(mira, "swims_in", "the lake", **fields)
    author.snippet("A cold lake.")
    for field in ("title", "author", "in_world_date", "kind"):
        author.snippet("A deep lake.", **{field: f"Year of {CIRCLE}"})
    assert ("Ashen" in shown(author)) != secret_first
    world.entities.update(circle, EntityPatch(secret=True))

    for reader in ({"audience": "public"}, {"audience": "player"}, {"as_entity_id": mira}):
        text = shown(author, **reader)
        assert "ashen" not in text.lower() and "deep" not in text and "Mira rows on" in text
    (card,) = author.ask("Heron", audience="player").entities
    assert (card.type, card.aliases, card.tags, card.summary) == (
        "Thing",
        ("Heron",),
        ("ferry",),
        None,
    )
    found = author.ask("Ashen Circle, spies, hand", audience="player")
    assert (found.entities, found.claims, found.snippets) == ([], [], [])
    assert author.entities("Mira", audience="player", tags=["ashen-circle"]) == []
    assert author.entities("Mira", audience="player", entity_types=["AshenCircleAgent"]) == []
    assert world.retrieval.reader("player").entities_named("ashen") == []
    assert author.entities("spies", include_claims=False) == [mira]

    world.entities.update(circle, EntityPatch(secret=False))
    assert author.entities("spies", audience="player") == [mira]


def test_a_relation_that_is_reworded_with_a_secret_name_hides_its_claims(author, world):
    author.entity("Vex", secret=True)
    author.entity("Father", secret=True)
    mira = author.entity("Mira")
    claims = [author.claim(mira, "has_father", "Osric"), author.claim(mira, "serves", "tea")]
    assert set(author.claims("Mira", audience="player")) == set(claims)
    label = b'\nlore:serves a owl:DatatypeProperty ; rdfs:label "serves Vex with" .'
    change = world.ontology.replace(world.ontology.file(version=1).content + label)
    assert ["“Vex”" in warning.contradiction_reason for warning in change.warnings] == [True]
    assert author.claims("Mira", audience="player") == claims[:1]


def test_a_relation_s_alias_confirms_no_secret_name(author, api):
    author.entity("Vex", secret=True)
    author.claim(author.entity("Mira"), "lives_in", "a hut")
    change = api.put("/predicates/lives_in", json={"aliases": ["hides_from_vex_in"]}).json()
    assert [warning["rule"] for warning in change["warnings"]] == ["secret_name"]
    assert author.claims("Vex", audience="player") == []


def test_a_public_alias_does_not_make_a_secret_name_harmless(author):
    author.entity("Vex", aliases=["the Duke"], secret=True)
    author.entity("Corvin", aliases=["Vex", "the Duke", "Crow"])
    author.entity("Vex Hill", "Place")
    told = [author.snippet("Crow swam the lake."), author.snippet("Vex Hill has a lake.")]
    author.snippet("Vex swam the lake.")
    assert set(author.snippets("lake", audience="player")) == set(told)
    assert author.ask("Corvin", audience="player").entities[0].aliases == ("Crow",)


def test_an_inflected_name_is_hidden_unless_it_is_someone_else_s(author):
    author.entity("Мирена", secret=True)
    author.entity("Мирена Белая")
    author.snippet("Стражник отдал Мирене ключ.")
    other = author.snippet("Стражник отдал Мирене Белой ключ.")
    assert author.snippets("ключ", audience="player") == [other]


@pytest.mark.parametrize(
    ("name", "text", "is_named"),
    [
        ("Мирена", "Он ушёл с Миреной.", True),
        ("Мирена", "Мирены нет.", True),
        ("Павел", "Письмо Павла.", True),
        ("Андрей", "Дай Андрею.", True),
        ("Пепельный Круг", "Агент Пепельного Круга.", True),
        ("Вера", "Верно, и веру он потерял.", False),
        ("Mirena", "Dał klucz Mirenie.", True),
        ("Mirena", "Mirenalle annettiin avain.", True),
        ("Marek", "To dom Marka.", True),
        ("Marcus", "Dedit Marco librum.", True),
        ("Vex", "Vexs Turm steht leer.", True),
        ("Νίκος", "Το σπίτι του Νίκου.", True),
        ("מירנה", "הוא נתן למירנה מפתח", True),
        ("ميرينا", "أعطى المفتاح لميرينا", True),
        ("الظل", "قال للظل", True),
        ("முருகன்", "முருகனுக்கு கொடு", True),
        ("Themba", "Ngibona uThemba namuhla.", True),
        (CIRCLE, "An Ashen Circle ring.", True),
        (CIRCLE, "An ashen face, a circle.", False),
        ("Thea", "Them and then they.", False),
        ("Mira", "A Miracle in the mire.", False),
        ("Vex", "Vexed, he vexes her.", False),
        ("Don", "Don't go.", False),
    ],
)
def test_the_forms_of_a_name(name, text, is_named):
    assert any(map(NameFinder([name]).find, readings(text))) == is_named


def test_every_write_warns_of_a_secret_name(author, api):
    vex, mira = author.entity("Vex", secret=True), author.entity("Mira")

    def warnings(path, method="POST", **body):
        return api.request(method, path, json=body).raise_for_status().json().get("warnings", [])

    (warning,) = warnings("/claims", subject_entity_id=mira, predicate="spies for Vex")
    assert warning["rule"] == "secret_name"
    assert "relation of this claim names the secret “Vex”" in warning["contradiction_reason"]
    (warning,) = warnings(f"/entities/{mira}", "PATCH", summary="She serves Vex.")
    assert warning.startswith("The summary of “Mira” names the secret “Vex”, so players are not")
    document = {"mode": "STRICT", "kind": "LOG", "title": "Log", "text": "Vex was here."}
    (warning,) = warnings("/documents", **document)
    assert "not shown the passages that do" in warning
    assert warnings("/documents", **document, secret=True) == []
    assert warnings("/entities", type="Place", canonical_name="Fen", summary="Wet.") == []
    own = ClaimDraft(subject_entity_id=vex, predicate="signs", object_text="as Vex")
    assert author.world.claims.add(own).warnings == []


def test_the_author_is_told_why_something_is_hidden(author, world, api):
    vex, mira = author.entity("Vex", secret=True), author.entity("Mira", summary="Vex's friend.")
    notes = author.snippet("She rows.", title="GM notes", secret=True)
    expected = {
        vex: "Hidden from players: it is marked secret.",
        mira: "Players are not shown what names the secret “Vex”, in its summary.",
        author.claim(mira, "rows", snippet_id=notes): "it comes from the secret source “GM notes”.",
        author.claim(mira, "knows", of=vex): "it names the secret “Vex”.",
        author.claim(mira, "hums", claimed_by_entity_id=vex): "it is told by the secret “Vex”.",
        author.claim(mira, "fears", "Vex's dog"): "its value names the secret “Vex”.",
        author.document("Vex rows.").document_id: "it names the secret “Vex”.",
    }
    public = author.claim(mira, "sings")
    found = world.retrieval.secrecy([*expected, public])
    assert found.keys() == expected.keys()
    for id, text in expected.items():
        assert found[id].text.endswith(text) and found[id].hidden == (id != mira)
    assert api.get(f"/secrecy/{mira}").json()["causes"][0]["id"] == vex
    assert api.get(f"/secrecy/{public}").json()["hidden"] is False
    assert api.get(f"/secrecy/{world.id[:-4]}0000").status_code == 404


def test_deleting_a_secret_entity_does_not_publish_a_passage_about_it(author, world):
    vex = author.entity("Vex", secret=True)
    author.claim(vex, "swims", snippet_id=author.snippet("She swam the lake."))
    world.entities.delete(vex)
    assert author.snippets("lake", audience="player") == []
