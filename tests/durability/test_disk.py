"""When writes reach the disk, what readers see of a large one, and what a lost cache costs."""

import os
import shutil
import threading
import time

import pytest

import loregraph
from durability.faults import in_each_large_write
from loregraph import ClaimDraft, Settings, Unavailable
from loregraph.store import embedded
from loregraph_api.demo import add_demo

DRAFT = ClaimDraft(predicate="rains")


@pytest.fixture
def synced(monkeypatch):
    """The size of each file, by its inode, when it was last synced."""
    sizes, fsync = {}, os.fsync

    def watched(descriptor):
        status = os.fstat(descriptor)
        fsync(descriptor)
        sizes[status.st_ino] = status.st_size

    monkeypatch.setattr(os, "fsync", watched)
    return sizes


def is_on_disk(folder, synced):
    log = max((folder / "store").glob("*.log"))
    assert b"rains" in log.read_bytes()
    return synced.get(log.stat().st_ino) == log.stat().st_size


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_with_sync_a_write_is_on_the_disk_before_it_returns(tmp_path, synced):
    with loregraph.open(tmp_path, Settings(sync=True, embeddings="off")) as library:
        library.create_world("Mere").claims.add(DRAFT)
        assert is_on_disk(tmp_path, synced)


def test_otherwise_it_follows_and_then_the_disk_is_left_alone(tmp_path, synced):
    with loregraph.open(tmp_path) as library:
        world = library.create_world("Mere")
        logs = set((tmp_path / "store").glob("*.log"))
        for _ in range(3):
            world.claims.add(DRAFT)
            eventually(lambda: is_on_disk(tmp_path, synced))
        eventually(lambda: not any(isinstance(t, threading.Timer) for t in threading.enumerate()))
        assert set((tmp_path / "store").glob("*.log")) == logs


def test_the_log_that_a_crash_would_leave_to_be_read_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "_CHARACTERS_PER_FLUSH", 500_000)
    with loregraph.open(tmp_path) as library:
        world = library.create_world("Mere")
        log = max((tmp_path / "store").glob("*.log"))
        world.claims.add_all([DRAFT] * 500)
        eventually(lambda: max((tmp_path / "store").glob("*.log")) > log)


def test_a_large_write_is_hidden_until_whole_and_undone_if_interrupted(tmp_path, monkeypatch):
    seen = []

    def interrupt():
        seen.extend(claim.id for claim in world.claims.page())
        raise KeyboardInterrupt

    with loregraph.open(tmp_path) as library:
        world = library.create_world("Mere")
        first = world.claims.add(DRAFT)
        monkeypatch.setattr(embedded, "BULK_TRIPLES", 100)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            in_each_large_write(patch, after=interrupt)
            world.claims.add_all([DRAFT] * 20)
        assert seen == [first.id]
        library.world("Mere").claims.add_all([DRAFT] * 30)
        assert library.world("Mere").claims.page().total == 31
    with pytest.raises(Unavailable, match="closed"):
        library.worlds()


def cut_short(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def scrambled(file):
    file.write_bytes(bytes(byte ^ 0x55 for byte in file.read_bytes()))


def test_a_lost_or_damaged_search_index_rebuilds_itself(tmp_path):
    def found():
        with loregraph.open(tmp_path) as library:
            answer = add_demo(library).retrieval.retrieve("Is King Aldren alive in the lake?")
            return answer.model_dump(exclude={"debug"})

    expected = found()
    assert expected["claims"] and expected["snippets"] and expected["entities"]
    shutil.rmtree(tmp_path / "cache")
    assert found() == expected
    for harm in (cut_short, scrambled, os.unlink):
        (file,) = tmp_path.glob("cache/index/*/index.sqlite")
        harm(file)
        assert found() == expected, harm
