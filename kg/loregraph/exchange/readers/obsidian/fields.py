"""What a note's fields claim."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from loregraph.exchange.cells import is_placeholder
from loregraph.exchange.readers.entities import ENTITY_FIELDS
from loregraph.exchange.readers.obsidian.links import Index
from loregraph.exchange.readers.obsidian.note import Field, Note
from loregraph.exchange.readers.words import is_secrecy_switch, marks_a_secret, yes_or_no
from loregraph.exchange.rows import ClaimRow, Ref, Remark, Row, Unread
from loregraph.lore.claim import Truth
from loregraph.lore.names import predicate_key, text_key
from loregraph.lore.ontology import Ontology
from loregraph.reading.markdown import LINK, inline_text, link_target

_ABOUT_THE_NOTE = re.compile(
    r"css_?class(es)?|publish|share|permalink|draft|layout|template|uid|uuid|id|sticker"
    r"|obsidian_\w+|(banner|dg|kanban|excalidraw|bc|marp|map)_(?!of)\w+|mapmarker|file_?class"
)
# These are lore too, as in `banner: a red lion`, unless their value is a setting.
_MAYBE_ABOUT_THE_NOTE = re.compile(
    r"banner|icon|cover|image|art|colou?r|order|weight_?order|pinned|toc"
    r"|(date_|last_)?(created|modified|updated|edited)(_at|_on)?"
)
_SETTING = re.compile(r"on|off|true|false|\d|#[0-9a-f]{3,8}|20\d\d-\d\d-\d\d.*|\w+, \w+ \w+ 20.*")
_ATTACHMENT = re.compile(
    r"https?://\S+|.*\.(png|jpe?g|gif|webp|svg|avif|bmp|mp[34]|webm|wav|ogg|pdf|canvas)"
)
_BETWEEN_LINKS = re.compile(r"(?:[\s,;&/]|\band\b)*")

# Vault templates give every kind of note the same fields, and mean something else by each.
_MEANINGS = {
    ("Place", "member_of"): "hosts",
    ("Faction", "located_in"): "operates_in",
    **{(kind, "has_parent"): "part_of" for kind in ("Place", "Faction", "Event", "Concept")},
    **{(kind, "parent_of"): "has_part" for kind in ("Place", "Faction", "Event", "Concept")},
}
_LEADER_FIELDS = ("head", "leader", "leaders")


class Claims:
    """Reads a vault's fields. What a template repeats in every note is reported once."""

    def __init__(self, vault: str, index: Index, ontology: Ontology) -> None:
        self._vault, self._index, self._ontology = vault, index, ontology
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._first_places: dict[tuple[str, bool], str] = {}
        self._unsure_links: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def of(self, note: Note, secret: bool | None) -> Iterator[Row]:
        rows = (row for field in note.fields for row in self._field(note, field, secret))
        return iter(dict.fromkeys(rows))

    def remarks(self) -> Iterator[Remark]:
        for (reason, skipped), count in self._counts.items():
            more = f" This is the first of {count:,} times." if count > 1 else ""
            place, keys = self._first_places[reason, skipped], self._unsure_links.get(reason)
            unread = Unread(keys=tuple(keys)) if keys else None
            yield Remark(self._vault, place, reason + more, skipped, unread)

    def _field(self, note: Note, field: Field, secret: bool | None) -> Iterator[Row]:
        key = predicate_key(field.name)
        text = inline_text(field.value, note.name)
        if not field.secret and _describes_the_entity(key, text, note):
            return
        if _is_setting(key, field.value):
            self._remark(note, f"The field {field.name!r} is about the note, not lore.", True)
            return
        if not text or is_placeholder(text):
            self._remark(note, f"The field {field.name!r} holds only a placeholder.", True)
            return
        subject = self._index.ref(note)
        predicate = self._predicate(field.name, subject)
        secret = True if field.secret or marks_a_secret(key) else secret
        truth: Truth | None = None
        values: list[Ref | str | None] = [text]
        takes = self._ontology.predicate(predicate).takes
        if takes == "nothing" and (answer := yes_or_no(text)) is not None:
            values, truth = [None], None if answer else "CANON_FALSE"
        elif takes not in ("date", "text") and _only_links(field.value):
            values = [*self._linked(note, field)]
        for value in values:
            if key in _LEADER_FIELDS and isinstance(value, Ref):
                # In the words that people ask it in: "Who leads the guild?"
                yield ClaimRow(self._vault, note.path, value, "leads", subject, secret=secret)
            elif value == subject and self._ontology.predicate(predicate).name == "located_in":
                self._remark(note, "A note gives itself as its own location.", True)
            else:
                yield ClaimRow(
                    self._vault, note.path, subject, predicate, value, truth, secret=secret
                )

    def _predicate(self, written: str, subject: Ref) -> str:
        name = self._ontology.predicate(written).name
        # The predicate's own name, unlike an alias, is surely meant as the ontology has it.
        if subject.type and name != predicate_key(written):
            for kind in sorted(self._ontology.lineage(self._ontology.class_name(subject.type))):
                if (kind, name) in _MEANINGS:
                    return _MEANINGS[kind, name]
        return written

    def _linked(self, note: Note, field: Field) -> Iterator[Ref]:
        for link in LINK.finditer(field.value):
            target = link_target(link[2])
            found = self._index.candidates(target, note)
            if len(found) > 1:
                paths = " or ".join(candidate.path for candidate in found[:3])
                reason = f"[[{target}]] could be {paths}. Add its folder."
                self._remark(note, reason, True)
                self._unsure_links[reason][target.rpartition("/")[2]] = None
            elif found:
                yield Ref(found[0].name) if found[0].is_manuscript else self._index.ref(found[0])
            elif name := target.rpartition("/")[2].strip():
                self._remark(note, f"[[{target}]] has no note, so it goes by its name.", False)
                yield Ref(name)

    def _remark(self, note: Note, reason: str, skipped: bool) -> None:
        self._counts[reason, skipped] += 1
        self._first_places.setdefault((reason, skipped), note.path)


def _describes_the_entity(key: str, text: str, note: Note) -> bool:
    return (
        key in ENTITY_FIELDS
        or key in ("name", "in_world_date")
        or (key == "title" and text_key(text) == text_key(note.name))
        or (key == "mode" and text.lower() in ("strict", "mythic"))
        or is_secrecy_switch(key, text)
    )


def _is_setting(key: str, value: str) -> bool:
    link = LINK.fullmatch(value)
    value = (link_target(link[2]) if link else value).lower()
    if _ABOUT_THE_NOTE.fullmatch(key) or _ATTACHMENT.fullmatch(value):
        return True
    return bool(_MAYBE_ABOUT_THE_NOTE.fullmatch(key) and _SETTING.fullmatch(value))


def _only_links(value: str) -> bool:
    return "[[" in value and _BETWEEN_LINKS.fullmatch(LINK.sub(" ", value)) is not None
