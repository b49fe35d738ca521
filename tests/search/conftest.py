import pytest

from loregraph.retrieval.embeddings import Embedder


@pytest.fixture(scope="session")
def embedder(needs, tmp_path_factory):
    embedder = Embedder(cache=tmp_path_factory.mktemp("embeddings"))
    embedder.wait(120)
    needs(embedder.why_lexical is None, embedder.why_lexical)
    yield embedder
    embedder.close()
