import shutil

import pytest

from loregraph.errors import Unavailable
from loregraph.retrieval.search import Entry, SearchIndex, folder


def drum(id):
    return Entry(id=id, kind="snippet", text="Skarl beats the drum.", sequence=ord(id))


def found(index):
    return [hit.id for hit in index.search("snippet", "drum")]


@pytest.fixture
def saved(tmp_path):
    index = SearchIndex(tmp_path / "index")
    assert index.mark is None
    index.put([drum("a"), drum("b")], mark=6)
    index.save()
    index.remove(["a", "unknown"], mark=7)
    index.close()
    return tmp_path / "index"


def test_entries_and_mark_outlive_a_close(saved):
    index = SearchIndex(saved)
    assert (index.mark, found(index)) == (7, ["b"])


def test_after_a_crash_the_mark_is_that_of_what_was_saved(saved):
    SearchIndex(saved).put([drum("c")], mark=8)
    index = SearchIndex(saved)
    assert (index.mark, found(index)) == (7, ["b"])


@pytest.mark.parametrize("pattern", ["seal.json", "snippet/meta.json", "snippet/*.store"])
@pytest.mark.parametrize("damage", ["delete", "truncate", "flip"])
def test_a_damaged_folder_opens_empty_and_can_be_built_again(saved, pattern, damage):
    (saved / "notes.txt").write_text("not the index's")
    file = next(saved.glob(pattern))
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data if damage == "flip" else b"")
    if damage == "delete":
        file.unlink()
    index = SearchIndex(saved)
    assert (index.mark, found(index)) == (None, [])
    index.put([drum("c")], mark=9)
    index.close()
    assert found(SearchIndex(saved)) == ["c"]
    assert (saved / "notes.txt").exists()


def test_damage_to_tantivys_list_of_files_does_not_stop_saving(saved):
    (saved / "snippet" / ".managed.json").write_text("{")
    index = SearchIndex(saved)
    index.put([drum("c")], mark=9)
    index.close()
    assert SearchIndex(saved).mark == 9


def test_another_format_opens_empty(saved, monkeypatch):
    monkeypatch.setattr(folder, "_FORMAT", "next")
    index = SearchIndex(saved)
    assert (index.mark, found(index)) == (None, [])


def test_clear_forgets_entries_and_mark(saved):
    index = SearchIndex(saved)
    index.clear()
    assert (index.mark, found(index)) == (None, [])
    assert SearchIndex(saved).mark is None


def test_search_works_when_the_folder_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    index = SearchIndex(tmp_path / "file")
    index.put([drum("a")])
    index.save()
    assert found(index) == ["a"]


def test_search_works_when_the_folder_goes_while_open(saved):
    index = SearchIndex(saved)
    shutil.rmtree(saved)
    index.put([drum("c")])
    index.save()
    assert found(index) == ["b", "c"]


def test_a_closed_index_says_so():
    index = SearchIndex()
    index.close()
    index.close()
    with pytest.raises(Unavailable, match="closed"):
        found(index)


def test_a_build_that_was_cut_short_opens_empty(tmp_path):
    index = SearchIndex(tmp_path)
    index.put([drum("a")])
    index.save()
    assert found(SearchIndex(tmp_path)) == []
