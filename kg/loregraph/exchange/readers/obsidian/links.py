"""Which note a link means, and what type of thing a note is about."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from loregraph.exchange.cells import is_placeholder
from loregraph.exchange.readers.obsidian.note import Note
from loregraph.exchange.readers.words import class_named, singulars
from loregraph.exchange.rows import Ref
from loregraph.lore.names import class_key, text_key
from loregraph.reading.markdown import LINK, without_links


class Index:
    def __init__(self, notes: Sequence[Note]) -> None:
        self._by_ending: dict[str, list[Note]] = defaultdict(list)
        self._by_alias: dict[str, list[Note]] = defaultdict(list)
        for note in notes:
            for ending in endings(note.path):
                self._by_ending[text_key(ending)].append(note)
            for alias in {text_key(alias) for alias in aliases_of(note)}:
                self._by_alias[alias].append(note)
        self._refs = {note.path: Ref(note.name, self._key(note), _type(note)) for note in notes}

    def ref(self, note: Note) -> Ref:
        return self._refs[note.path]

    def candidates(self, target: str, origin: Note) -> list[Note]:
        """The notes that a link can mean: none, one, or several that nothing tells apart."""
        if not target:
            return [origin]
        beside = text_key(posixpath.normpath(f"/{posixpath.dirname(origin.path)}/{target}"))[1:]
        if target.startswith("."):
            target = beside
        # The longest ending that fits: the note may have moved, or the zip start at another folder.
        for ending in reversed(endings(target)):
            if found := self._by_ending.get(text_key(ending)):
                if len(found) == 1:
                    return found
                # A note that links to its own name means its namesake.
                found = [note for note in found if note is not origin]
                exact = (beside + ".md", text_key(target) + ".md")
                return [note for note in found if text_key(note.path) in exact][:1] or found
        return self._by_alias.get(text_key(target), [])

    def _key(self, note: Note) -> str:
        """Its shortest unique path, as Obsidian writes links, so that moving it changes nothing."""
        keys = endings(note.path)
        return next((e for e in keys if len(self._by_ending[text_key(e)]) == 1), keys[-1])


def aliases_of(note: Note) -> list[str]:
    written = [alias for name in ("aliases", "alias") for alias in note.values.get(name, ())]
    # Obsidian's older form is one string with commas. A list's items are whole.
    if len(written) == 1 and not note.matter.lists & {"aliases", "alias"}:
        written = written if LINK.fullmatch(written[0]) else written[0].split(",")
    aliases = (without_links(alias).strip() for alias in written)
    return [alias for alias in aliases if alias and not is_placeholder(alias)]


def endings(path: str) -> list[str]:
    parts = (path[:-3] if path.lower().endswith(".md") else path).split("/")
    return ["/".join(parts[-count:]) for count in range(1, min(len(parts), 30) + 1)]


def _type(note: Note) -> str | None:
    """Its `type` field, else a tag that names a class, else a folder that does."""
    ontology = note.source.options.ontology
    for written in [*note.values.get("type", ()), *note.values.get("entity_type", ())]:
        if (given := without_links(written).lstrip("#").strip()) and not is_placeholder(given):
            return given
    # Tags in the text are about passages, so only the front matter's count.
    listed = " ".join(note.values.get("tags", ()))
    labels = [part for tag in note.tags if tag in listed for part in tag.split("/")]
    folders = note.path.split("/")[-2::-1] if "/" in note.path else []
    if tagged := [name for label in labels if (name := class_named(label, ontology))]:
        # `Location` with `Settlement` is a settlement. Otherwise the first tag leads.
        narrower = [name for name in tagged if tagged[0] in ontology.lineage(name)]
        return max(narrower, key=lambda name: len(ontology.lineage(name)))
    for folder in folders:
        if name := class_named(folder, ontology):
            return name
        for label in labels:
            if label.lower() in singulars(folder):
                return class_key(label)
    return None
