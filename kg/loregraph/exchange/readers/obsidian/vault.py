"""A vault's notes as rows. Their `file` is the vault, so a note can move and keep its claims."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

from loregraph.errors import Invalid
from loregraph.exchange.cells import is_placeholder
from loregraph.exchange.readers import front_matter, prose
from loregraph.exchange.readers.decoding import Undecodable, parse_json
from loregraph.exchange.readers.entities import ENTITY_FIELDS, entity_row
from loregraph.exchange.readers.obsidian.fields import Claims
from loregraph.exchange.readers.obsidian.links import Index, aliases_of, endings
from loregraph.exchange.readers.obsidian.note import Note, parse
from loregraph.exchange.readers.obsidian.samples import Samples
from loregraph.exchange.readers.source import Source
from loregraph.exchange.rows import DocumentRow, EntityRow, Ref, Remark, Row, Unread
from loregraph.lore.names import predicate_key, text_key
from loregraph.reading.markdown import LINK, MARKDOWN_LINK, inline_text, link_target

SETTINGS = (".obsidian/templates.json", ".obsidian/plugins/templater-obsidian/data.json")
"""The files that say where a vault keeps its templates."""

_TEMPLATE_FOLDER = re.compile(r"(?:^|/)(?:[\W\d_]|z){0,9}templates?/", re.IGNORECASE)


def recognises(files: Sequence[Source]) -> bool:
    """Whether a folder with no `.obsidian` is a vault: half its notes act as a wiki's pages do."""
    linked: set[str] = set()
    pages: set[str] = set()
    linking: dict[str, set[str]] = {}
    for file in files:
        with suppress(Invalid):
            links = (link for link in LINK.finditer(file.text) if not link[1])
            targets = {text_key(link_target(link[2]).rpartition("/")[2]) for link in links}
            linking[text_key(file.stem)] = targets
            linked |= targets
            if _has_lore_fields(file):
                pages.add(text_key(file.stem))
    pages |= {name for name, to in linking.items() if name in linked or linking.keys() & to}
    return len(pages) * 2 >= len(linking) > 0


def read_note(source: Source) -> Iterator[Row]:
    return _rows(source.name, [parse(source, source.name)])


def read(root: str, files: Sequence[Source], settings: Sequence[Source]) -> Iterator[Row]:
    vault = _name(root)
    template_folders = tuple(_template_folders(settings))
    notes = []
    for file in files:
        path = file.name.removeprefix(root)
        if _TEMPLATE_FOLDER.search(path) or path.startswith(template_folders):
            yield Remark(vault, path, "A template.", skipped=True)
            continue
        try:
            note = parse(file, path)
        except Invalid as error:
            yield unread_note(root, file.name, str(error))
            continue
        if note.values.keys() & {"excalidraw_plugin", "kanban_plugin"}:
            yield Remark(vault, path, "A plug-in's drawing or board.", skipped=True)
        else:
            notes.append(note)
    yield from _rows(vault, notes)


def unread_note(root: str, name: str, reason: str) -> Remark:
    path = name.removeprefix(root)
    unread = Unread(within=path, keys=tuple(endings(path)))
    return Remark(_name(root), path, reason, skipped=True, unread=unread)


def _name(root: str) -> str:
    return root.rstrip("/").rpartition("/")[2] or "vault"


def _has_lore_fields(file: Source) -> bool:
    declared = file.options.ontology.predicates
    for name in front_matter.split(file.text).fields:
        key = predicate_key(name)
        # A chapter's front matter has a title and a location too.
        is_predicate = file.options.ontology.predicate(name).name in declared
        if key in ("type", "aliases") or (
            is_predicate and key not in ("title", "location", "date")
        ):
            return True
    return False


def _template_folders(settings: Sequence[Source]) -> Iterator[str]:
    for file in settings:
        with suppress(Invalid, Undecodable):
            if isinstance(values := parse_json(file.text), dict):
                folder = values.get("folder") or values.get("templates_folder")
                if isinstance(folder, str) and folder.strip("/"):
                    yield folder.strip("/") + "/"


def _rows(vault: str, notes: Sequence[Note]) -> Iterator[Row]:
    if not notes:
        return
    index, samples = Index(notes), Samples(notes)
    claims = Claims(vault, index, notes[0].source.options.ontology)
    for note in notes:
        secret = prose.is_secret(note.source, note.values, note.tags + note.hidden_tags)
        if not note.is_manuscript:
            yield _entity(vault, note, index.ref(note), secret)
        yield from _documents(vault, note, samples.text_of(note), index, secret)
        if not note.is_manuscript:
            yield from claims.of(note, secret)
    yield from claims.remarks()
    yield from samples.remarks(vault)


def _entity(vault: str, note: Note, ref: Ref, secret: bool | None) -> EntityRow:
    fields = {"aliases": aliases_of(note), "tags": note.tags, "summary": [], "description": []}
    for key, values in note.values.items():
        role = "aliases" if key == "name" else ENTITY_FIELDS.get(key)
        if role in fields and key not in ("aliases", "alias", "tags", "tag"):
            texts = (inline_text(value, note.name) for value in values)
            fields[role] += [text for text in texts if text and not is_placeholder(text)]
    return entity_row(vault, note.path, ref, fields, secret)


def _documents(
    vault: str, note: Note, text: str, index: Index, secret: bool | None
) -> Iterator[Row]:
    ref = index.ref(note)
    chapter_fields = note.matter.fields if note.is_manuscript else None
    document = DocumentRow(
        vault,
        note.path,
        key=ref.key or note.path,
        title=note.name,
        text=text,
        secret=secret,
        provenance={"front_matter": chapter_fields} if chapter_fields else {},
        note_of=None if note.is_manuscript else ref,
        links=tuple(dict.fromkeys(_links(note, index))),
    )
    if document.text:
        yield prose.labelled(document, note.values)
    elif note.is_manuscript:
        yield Remark(vault, note.path, "It has no text.", skipped=True)
    for line, _ in note.fenced_prose:
        place = prose.at_line(note.path, note.matter.body_line + line - 1)
        yield Remark(vault, place, "A code block is not lore. It is kept with the secret comments.")
    comments = [*note.commented.comments, *(text for _, text in note.fenced_prose)]
    yield from prose.asides(document, note.matter, [inline_text(c, note.name) for c in comments])
    yield from prose.unclosed_comment(document, note.matter, note.commented)


def _links(note: Note, index: Index) -> Iterator[Ref]:
    inside = [link[2] for link in LINK.finditer(note.body)]
    inside += [unquote(link[2]) for link in MARKDOWN_LINK.finditer(note.body) if ":" not in link[2]]
    for target in dict.fromkeys(map(link_target, inside)):
        found = index.candidates(target, note)
        if len(found) == 1 and found[0] is not note and not found[0].is_manuscript:
            yield index.ref(found[0])
