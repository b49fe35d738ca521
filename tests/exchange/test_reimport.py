from loregraph.lore.claim import ClaimPatch
from loregraph.lore.conflict import Choice
from loregraph.lore.entity import EntityPatch
from readers.reading import zipped

HEAD = "subject,predicate,object,truth_status,valid_from,valid_until,secret,known_by\n"
BORN, REBORN = "Aldren,born_in,990\n", "Aldren,born_in,991\n"
FIRST_REIGN, SECOND_REIGN = (
    "Aldren,has_title,King,,1000,1010\n",
    "Aldren,has_title,King,,1020,1030\n",
)


def test_the_same_file_changes_nothing(desk):
    files = {
        "claims.csv": HEAD + BORN + REBORN + BORN + "Mira,likes,Aldren,,,,yes,Oswin\n",
        "cast.csv": "name,aliases,summary\nAldren,the Lake King,Drowned.",
        "tale.md": "# Tale\nAldren met Mira. %% Or not. %%",
    }
    desk.load(zipped(files), "lore.zip")
    before = desk.export()
    report = desk.load(zipped(files), "lore.zip", prune=True)
    assert desk.export() == before
    assert (report.unchanged, report.claims_admitted, report.claims_staged) == (6, 0, 0)
    assert {conflict.new for conflict in report.conflicts} == {False}


def test_rows_that_move_keep_their_claims_and_cite_their_new_rows(desk):
    desk.load(HEAD + FIRST_REIGN + SECOND_REIGN + BORN + REBORN)
    before = {claim.id: claim.valid_from for claim in desk.claims()}
    report = desk.load(HEAD + REBORN + BORN + SECOND_REIGN + FIRST_REIGN)
    assert (report.unchanged, report.claims_updated) == (4, 0)
    assert {claim.id: claim.valid_from for claim in desk.claims()} == before
    assert "row 2" in report.conflicts[0].reason
    assert len(desk.world.conflicts.page()) == 1


def test_an_edited_row_updates_its_claim_and_spares_the_authors_edits(desk):
    desk.load(HEAD + FIRST_REIGN + SECOND_REIGN)
    second = desk.world.claims.update(
        desk.claims()[1].id, ClaimPatch(notes="Mine", valid_from="1021")
    )
    report = desk.load(HEAD + "Aldren,has_title,King,disputed,1020,\n" + FIRST_REIGN)
    claim = desk.world.claims.get(second.id)
    assert (report.claims_updated, report.unchanged) == (1, 1)
    assert (claim.truth_status, claim.valid_until) == ("DISPUTED", None)
    assert (claim.notes, claim.valid_from) == ("Mine", "1021")


def test_an_edit_meets_the_gate_and_can_mend_a_conflict(desk):
    desk.load(HEAD + BORN + "Aldren,born_in,991,myth\n")
    assert [c.place for c in desk.load(HEAD + BORN + REBORN).conflicts] == ["row 3"]
    assert desk.texts("staged") == ["Aldren was born in 991"]
    assert desk.load(HEAD + BORN + "Aldren,born_in,991,myth\n").conflicts == []
    assert len(desk.claims()) == 2


def test_what_the_author_rejected_or_deleted_does_not_come_back(desk):
    rows = HEAD + BORN + REBORN + FIRST_REIGN + "Mira,born_in,995\n"
    (conflict,) = desk.load(rows).conflicts
    desk.world.conflicts.resolve(conflict.id, Choice(resolution="reject_new"))
    desk.world.claims.delete(desk.claim("King").id)
    desk.world.entities.delete(desk.entity("Mira").id)
    desk.load(HEAD + BORN, prune=True)
    report = desk.load(rows + "Mira,died_in,1040\n")
    assert desk.texts() == ["Aldren was born in 990"]
    assert (report.conflicts, report.entities_created) == ([], 0)
    assert "Mira was deleted" in report.skipped[0].reason


def test_a_mended_typo_clashes_with_itself_unless_pruned(desk):
    desk.load(HEAD + BORN + "Mria,born_in,995\n")
    mended = HEAD + REBORN + "Mira,born_in,995\n"
    report = desk.load(mended, dry_run=True)
    assert ([w.rule for w in report.warnings], report.claims_staged) == (["left_the_file"] * 2, 1)
    report = desk.load(mended, prune=True)
    assert (report.pruned, report.conflicts) == (3, [])
    assert [entity.canonical_name for entity in desk.entities()] == ["Aldren", "Mira"]
    desk.load(HEAD + BORN + "Mria,born_in,995\n", prune=True)
    assert desk.texts() == ["Aldren was born in 990", "Mria was born in 995"]


def test_a_renamed_or_merged_entity_is_still_the_files(desk):
    desk.load(HEAD + BORN + "Alden,died_in,1032\n")
    aldren = desk.world.entities.merge(desk.entity("Aldren").id, desk.entity("Alden").id)
    desk.world.entities.update(aldren.id, EntityPatch(canonical_name="The King", aliases=()))
    report = desk.load(HEAD + BORN + "Alden,died_in,1032\nAlden,has_trait,proud\n")
    assert (report.entities_created, report.unchanged) == (0, 2)
    assert desk.claim("proud").subject_entity_id == aldren.id


def test_an_entitys_row_changes_only_what_it_changes(desk):
    desk.load("name,aliases,summary\nAldren,Al; the Drowned,First.")
    aldren = desk.entity("Aldren")
    desk.world.entities.update(
        aldren.id, EntityPatch(aliases=(*aldren.aliases, "Sire"), summary="Mine.")
    )
    assert desk.load("name,aliases,summary\nAldren,Al; the Lake King,First.").entities_updated == 1
    aldren = desk.entity("Aldren")
    assert (aldren.aliases, aldren.summary) == (("Al", "Sire", "the Lake King"), "Mine.")


def test_only_a_plain_no_makes_a_secret_public(desk):
    desk.load(HEAD + "Aldren,likes,eels\n", secret=["lore.csv"])
    desk.load(HEAD + "Aldren,likes,eels\n")
    assert desk.claim("eels").secret
    report = desk.load(HEAD + "Aldren,likes,eels,,,,no\n")
    assert not desk.claim("eels").secret
    assert "Aldren is secret" in report.warnings[0].reason


def test_known_by_follows_the_file(desk):
    desk.load(HEAD + "Aldren,likes,eels,,,,,Mira; Oswin\n")
    assert desk.load(HEAD + "Aldren,likes,eels,,,,,Mira; Bran\n").claims_updated == 1
    assert "Mira; Bran," in desk.export("csv").decode()


def test_a_notes_document_is_edited_pruned_and_brought_back(desk):
    def vault(**notes):
        files = {f"{name}.md": text for name, text in notes.items()}
        return desk.load(zipped({".obsidian/a": "", **files}), "v.zip", prune=True)

    def passages():
        documents = desk.world.documents.page()
        return [s.snippet_text for d in documents for s in desk.world.snippets.of_document(d.id)]

    vault(Aldren="He drowned.", Mira="She rules.")
    report = vault(Aldren="He sleeps.")
    assert (report.documents_updated, report.pruned, passages()) == (1, 2, ["He sleeps."])
    assert vault(Aldren="He sleeps.", Mira="She rules.").documents_created == 1
    assert passages() == ["He sleeps.", "She rules."]


def test_a_file_that_cannot_be_read_is_not_pruned(desk):
    desk.load(zipped({"a.csv": HEAD + BORN, "b.txt": "A tale."}), "lore.zip")
    report = desk.load(zipped({"a.csv": "garbled", "b.txt": "A tale."}), "lore.zip", prune=True)
    assert (report.pruned, len(report.skipped)) == (0, 1)


def test_a_note_that_leaves_does_not_blank_its_entity(desk):
    notes = {".obsidian/a": "", "Mira.md": "ally:: [[Aldren]]"}
    desk.load(zipped(notes | {"Aldren.md": "---\nsummary: A king.\n---\n"}), "v.zip")
    report = desk.load(zipped(notes), "v.zip")
    assert (desk.entity("Aldren").summary, report.claims_admitted) == ("A king.", 0)
