"""spaCy's model: finding it, loading it when first needed, and keeping its parses on disk."""

import hashlib
import importlib.util
import json
import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from loregraph.caches import DiskCache
from loregraph.errors import Unavailable

if TYPE_CHECKING:
    from spacy.language import Language

Parse = list[tuple[int, str, str, int]]
"""For each token: its length, its tag, its dependency label, and the index of its head.

It holds none of the words, so the cache keeps nothing of a text that has been deleted.
"""
Report = Callable[[str, int, int], None]
"""Takes the stage of a long piece of work, how much of it is done, and its total."""

_log = logging.getLogger(__name__)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_META = "meta.json"
_UNUSED = ("ner", "lemmatizer", "attribute_ruler", "senter")
_BATCH_CHARACTERS = 20_000
_REMEDY = (
    "To get it, start loregraph again when online, or run `python -m spacy download "
    "en_core_web_sm` and set LOREGRAPH_PARSER=en_core_web_sm."
)
# A model is shared by every library in the process, and is not safe on two threads at once.
_running = threading.Lock()


def unreported(stage: str, done: int, total: int) -> None:
    """The `Report` of work that nobody watches."""


class Parser:
    """`model` is "off", a folder, an installed package, or a name on the Hugging Face hub.

    Parses are kept in the folder `cache`, if there is one, so a sentence is parsed only once. A
    model that cannot be had raises nothing: `parse` gives None, and `why_missing` says why.
    """

    def __init__(self, model: str, cache: Path | None = None) -> None:
        self._model = model.strip()
        self._cache = cache / "parses.sqlite" if cache else None
        self._finding = threading.Lock()
        self._folder: Path | None = None
        self.why_missing: str | None = None
        """Why there is no model, and how to get one. It is known once `parse` has been called."""
        if self._model.lower() == "off":
            self.why_missing = "The parser is switched off. To use it, unset LOREGRAPH_PARSER."

    def parse(self, sentences: Sequence[str], report: Report = unreported) -> list[Parse] | None:
        """A parse for each sentence, whose words must be one space apart."""
        try:
            with self._finding:
                if self.why_missing:
                    return None
                self._folder = self._folder or _find(self._model)
            return self._parsed(self._folder, sentences, report)
        except Unavailable as error:
            self.why_missing = f"The parser's model is missing: {error} {_REMEDY}"
            _log.warning("%s", self.why_missing)
            return None

    def _parsed(self, folder: Path, sentences: Sequence[str], report: Report) -> list[Parse]:
        model = hashlib.sha256((folder / _META).read_bytes()).digest()
        keys = {text: hashlib.sha256(model + text.encode()).digest() for text in sentences}
        with closing(DiskCache(self._cache)) as cache:
            found = {text: kept for text, key in keys.items() if (kept := cache.get(key))}
            new = [text for text in keys if text not in found]
            for batch in _batches(new):
                report("Parsing", len(found), len(keys))
                with _running:
                    documents = list(_load(folder).pipe(batch, batch_size=len(batch)))
                for text, tokens in zip(batch, documents, strict=True):
                    parse = [(len(t), t.tag_, t.dep_, t.head.i) for t in tokens]
                    found[text] = json.dumps(parse, separators=(",", ":")).encode()
                    cache.put(keys[text], found[text])
        return [json.loads(found[text]) for text in sentences]


def _batches(sentences: Sequence[str]) -> Iterator[list[str]]:
    """Small enough to bound memory, and to let another reader have its turn."""
    batch: list[str] = []
    size = 0
    for sentence in sentences:
        batch.append(sentence)
        size += len(sentence)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _find(model: str) -> Path:
    """The folder that holds the model. spaCy is not imported, as cached parses do not need it."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        if _HUB_NAME.fullmatch(model):
            return _fetch(model)
        package = importlib.util.find_spec(model) if model.isidentifier() else None
        if package is None or package.origin is None:
            raise Unavailable(f"there is no folder or package called {model}.")
        folder = Path(package.origin).parent
    # A package keeps the model in a folder named for its version.
    for config in (*folder.glob("config.cfg"), *folder.glob("*/config.cfg")):
        if config.with_name(_META).is_file():
            return config.parent
    raise Unavailable(f"{folder} holds no spaCy model.")


def _fetch(name: str) -> Path:
    """A copy that is already here needs no network."""
    from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache

    try:
        meta = try_to_load_from_cache(name, _META)
        if not isinstance(meta, str):
            # This file comes last, so an interrupted download is not taken for a whole one.
            unwanted = [_META, "*.whl", *(f"{part}/*" for part in _UNUSED)]
            snapshot_download(name, ignore_patterns=unwanted)
            meta = hf_hub_download(name, _META)
    except Exception as error:
        raise Unavailable(
            f"{name} could not be fetched from Hugging Face ({type(error).__name__})."
        ) from error
    return Path(meta).parent


@lru_cache(maxsize=1)
def _load(folder: Path) -> "Language":
    import spacy

    try:
        model = spacy.load(folder, exclude=_UNUSED)
    except Exception as error:
        raise Unavailable(f"the one in {folder} does not load ({type(error).__name__}).") from error
    if model.lang != "en" or not {"tagger", "parser"} <= set(model.pipe_names):
        raise Unavailable(f"the one in {folder} is no English tagger and parser.")
    return model
