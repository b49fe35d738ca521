import pytest

from loregraph.retrieval.search import Embedder, SearchIndex, lexicon


@pytest.fixture(scope="session")
def embedder(needs, tmp_path_factory):
    embedder = Embedder(cache=tmp_path_factory.mktemp("embeddings"))
    embedder.wait(120)
    needs(embedder.why_lexical is None, embedder.why_lexical)
    yield embedder
    embedder.close()


@pytest.fixture(params=["fresh", "saved"])
def index_of(request, monkeypatch):
    """Builds an index whose entries are still fresh, or else are found through tantivy."""
    monkeypatch.setattr(lexicon, "SCAN_LIMIT", 0)

    def build(*entries):
        index = SearchIndex()
        index.put(entries)
        if request.param == "saved":
            index.save()
        return index

    return build
