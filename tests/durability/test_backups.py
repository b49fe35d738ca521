import gzip
import io
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest

import loregraph
from durability.child import serving
from durability.faults import as_revisions_are_read, in_each_large_write
from durability.graphs import check_derived, histories
from durability.writes import WRITES
from loregraph import ClaimDraft, ClaimPatch, Invalid, NotFound, Refused, Settings, Unavailable
from loregraph.backups import file
from loregraph.store import embedded

RAIN = ClaimDraft(predicate="rains")


@pytest.fixture
def empty():
    with loregraph.open() as library:
        yield library


@pytest.fixture
def filled(folder):
    with loregraph.open(folder) as library:
        yield library


def rewritten(sample, edit, version=1):
    """The sample's backup with its records edited, and a checksum that matches."""
    with sample.backup.open("rb") as source:
        worlds = [(id, edit(list(revisions))) for id, revisions in file.read(source).worlds]
    return io.BytesIO(b"".join(file.written(file.Contents(version, None, worlds))))


@pytest.mark.parametrize("engine", ["oxigraph", "virtuoso"])
def test_everything_moves_to_a_remote_store_and_back(sample, empty, tmp_path, start_engine, engine):
    settings = Settings(embeddings="off", **start_engine(engine))
    with loregraph.open(tmp_path / "remote", settings) as remote:
        worlds = remote.restore(sample.backup).worlds
        remote.backup(tmp_path / "backup")
        assert remote.world("Lakelands").retrieval.retrieve("King Aldren").claims
        for info in worlds:
            remote.delete_world(info.id, confirm=info.name)
    empty.restore(tmp_path / "backup", worlds=[info.id for info in worlds])
    assert histories(empty) == sample.records
    for info in worlds:
        check_derived(empty, info.id)


def test_a_backup_is_of_one_moment_whatever_is_written_meanwhile(filled, empty, monkeypatch):
    monkeypatch.setattr(file, "_RECORDS_AT_ONCE", 5)
    filled.delete_world("Sälter 塩", confirm="Sälter 塩")
    world = filled.world("Lakelands")
    before, claims = histories(filled), world.claims.page().items

    def write():
        if claims:
            world.claims.update(claims.pop().id, ClaimPatch(notes="Later."))
            world.claims.add(RAIN)

    with monkeypatch.context() as patch:
        as_revisions_are_read(patch, write)
        backup = b"".join(filled.backup_pieces())
    empty.restore(io.BytesIO(backup))
    assert histories(empty) == before != histories(filled)


@pytest.mark.parametrize("meanwhile", ["deleted", "restored"])
def test_a_backup_that_is_overtaken_fails(filled, sample, tmp_path, monkeypatch, meanwhile):
    queries = count(1)

    def overtake():
        if next(queries) != 2:
            return
        if meanwhile == "restored":
            filled.restore(sample.backup, replace=True)
        for info in filled.worlds() if meanwhile == "deleted" else ():
            filled.delete_world(info.id, confirm=info.name)

    monkeypatch.setattr(file, "_RECORDS_AT_ONCE", 5)
    as_revisions_are_read(monkeypatch, overtake)
    with pytest.raises(Unavailable, match="Make it again"):
        filled.backup(tmp_path / "backup")
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_backup_that_fails_half_way_is_not_passed_off_as_one(
    cli, client, world, folder, tmp_path, monkeypatch
):
    def fail():
        raise Unavailable("The store has gone.")

    as_revisions_are_read(monkeypatch, fail)
    with pytest.raises(httpx.RemoteProtocolError):
        client.get("/backup")
    assert "The store has gone." in cli("backup", tmp_path / "backup", "--data", folder)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_damage_anywhere_is_found_before_anything_changes(sample, empty):
    chance, packed = random.Random(0), sample.backup.read_bytes()
    for whole in (packed, gzip.decompress(packed)):
        # The first bytes of a gzip file hold a time and the like, which nothing depends on.
        for at in [10, 30, *chance.sample(range(10, len(whole)), 20), len(whole) - 1]:
            flipped = whole[:at] + bytes([whole[at] ^ 0x11]) + whole[at + 1 :]
            for damaged in (flipped, whole[:at], whole + b"more"):
                with pytest.raises(Invalid, match=r"damaged|not a loregraph backup"):
                    empty.restore(io.BytesIO(damaged))
    assert not empty.worlds().items
    empty.restore(io.BytesIO(gzip.decompress(packed)))
    assert histories(empty) == sample.records


@pytest.mark.parametrize(
    "edit",
    [
        lambda texts: [*texts, '{"Dragon":{}}'],
        lambda texts: [*texts, '{"Claim":{"predicate":1}}'],
        lambda texts: [*texts, ""],
        *(
            lambda texts, kind=kind: [text for text in texts if not text.startswith(kind, 2)]
            for kind in ("World", "Ontology", "Calendar")
        ),
    ],
)
def test_a_whole_file_with_bad_records_is_refused(sample, empty, edit):
    with pytest.raises(Invalid, match="damaged"):
        empty.restore(rewritten(sample, edit))
    assert not empty.worlds().items


def test_a_backup_from_a_newer_version_says_so(sample, empty):
    with pytest.raises(Invalid, match="Upgrade loregraph"):
        empty.restore(rewritten(sample, list, version=1000))


def test_no_world_is_overwritten_unasked(sample, filled, empty):
    filled.update_world("Lakelands", loregraph.WorldPatch(name="Renamed"))
    empty.create_world("LAKELANDS")
    for library, name in ((filled, "Renamed"), (empty, "LAKELANDS")):
        before = histories(library)
        with pytest.raises(Refused, match=name):
            library.restore(sample.backup)
        assert histories(library) == before
        assert name in [info.name for info in library.restore(sample.backup, replace=True).replaced]
        assert histories(library) == sample.records


def test_a_replaced_world_forgets_what_came_after_the_backup(sample, filled):
    stale = filled.world("Lakelands")
    stale.claims.add(ClaimDraft(predicate="zeppelin"))
    assert stale.retrieval.retrieve("zeppelin").claims
    other = filled.world("Sälter 塩").claims.add(RAIN)
    filled.restore(sample.backup, worlds=["lakelands"], replace=True)
    with pytest.raises(Unavailable):
        stale.claims.add(RAIN)
    world = filled.world("Lakelands")
    assert not world.retrieval.retrieve("zeppelin").claims
    assert world.retrieval.retrieve("King Aldren").claims
    assert filled.world("Sälter 塩").claims.get(other.id)
    check_derived(filled, world.id)
    with pytest.raises(NotFound, match="Lakelands"):
        filled.restore(sample.backup, worlds=["Atlantis"])


def test_a_restore_that_fails_leaves_the_world_as_it_was(sample, filled, monkeypatch):
    def fail():
        raise OSError("No space left on device")

    filled.world("Lakelands").claims.add(RAIN)
    before = histories(filled)
    monkeypatch.setattr(embedded, "BULK_TRIPLES", 100)
    in_each_large_write(monkeypatch, after=fail)
    with pytest.raises(Unavailable, match="is full"):
        filled.restore(sample.backup, replace=True)
    assert histories(filled) == before
    check_derived(filled, filled.world("Lakelands").id)


def test_tokens_are_restored_only_where_there_are_none(filled, empty, tmp_path):
    (filled.folder / "tokens.json").write_text("[1]")
    filled.backup(tmp_path / "backup")
    assert empty.restore(tmp_path / "backup").tokens_restored
    tokens = empty.folder / "tokens.json"
    assert (tokens.read_text(), tokens.stat().st_mode & 0o077) == ("[1]", 0)
    tokens.write_text("[2]")
    assert not empty.restore(tmp_path / "backup", replace=True).tokens_restored
    assert tokens.read_text() == "[2]"


@pytest.mark.slow
def test_the_commands_work_with_a_busy_server_and_with_none(cli, folder, sample, tmp_path):
    backup, other = tmp_path / "worlds.backup", tmp_path / "other"
    with ThreadPoolExecutor() as pool, serving(folder) as (_, client):
        words = [f"w{n}" for n in range(20)]
        writes = pool.map(lambda w: WRITES["batch"].make(client, "/worlds/Lakelands", w), words)
        assert cli("backup", backup, "--data", folder)["worlds"] == 2
        list(writes)
        assert "would overwrite" in cli("restore", backup, "--data", folder)
        cli("restore", sample.backup, "--data", folder, "--replace", "--world", "Lakelands")
        assert client.get("/worlds/Lakelands/claims?predicate=w0").json() == []
        assert client.post("/restore", content=b"subject,predicate").status_code == 422
    assert "already exists" in cli("backup", backup, "--data", folder)
    assert "no worlds" in cli("backup", backup, "--force", "--data", other)
    assert "cannot be written" in cli("backup", tmp_path / "no" / "file", "--data", folder)
    assert len(cli("restore", backup, "--data", other)["worlds"]) == 2
    with loregraph.open(other) as library:
        for word in words:
            WRITES["batch"].is_there(library.world("Lakelands"), word)
