"""The series bible: all that a reader may see, as one document in Markdown or for Word."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from loregraph.exchange.exporting.extract import Extract
from loregraph.lore.document import DocumentRecord, reading_order
from loregraph.lore.linking import NAMED, Linker
from loregraph.lore.names import fold
from loregraph.lore.sentences import circumstances
from loregraph.retrieval.cards import ClaimCard, EntityCard
from loregraph.retrieval.corrections import corrected_text

WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

_TRUTHS = {
    "CANON_FALSE": "false",
    "IN_WORLD_TRUE": "believed, but not so",
    "DISPUTED": "disputed",
    "UNKNOWN": "undecided",
}
_MARKS = {"Title": "# ", "Heading 1": "## ", "Heading 2": "### ", "List Bullet": "- ", "Normal": ""}
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class _Block(NamedTuple):
    style: Literal["Title", "Heading 1", "Heading 2", "List Bullet", "Normal"]
    text: str


def as_markdown(extract: Extract) -> bytes:
    text, last = "", ""
    for style, words in _blocks(extract):
        gap = "" if not last else "\n" if style == last == "List Bullet" else "\n\n"
        text, last = text + gap + _MARKS[style] + _MARKUP.sub(r"\\\g<0>", words), style
    return f"{text}\n".encode()


def as_word(extract: Extract) -> bytes:
    import docx

    document, saved, steady = docx.Document(), io.BytesIO(), io.BytesIO()
    document.core_properties.author = document.core_properties.comments = ""
    styles = {name: document.styles[name].style_id for name in _MARKS}
    for style, text in _blocks(extract):
        # Giving a style by its name searches them all, for each paragraph.
        document.add_paragraph(text)._p.style = styles[style]
    document.save(saved)
    # With no times in the zip, the same bible is the same file.
    with ZipFile(saved) as source, ZipFile(steady, "w") as copy:
        for name in source.namelist():
            copy.writestr(ZipInfo(name), source.read(name), ZIP_DEFLATED)
    return steady.getvalue()


def _blocks(extract: Extract) -> Iterator[_Block]:
    return (b._replace(text=" ".join(_NOT_XML.sub("", b.text).split())) for b in _contents(extract))


def _contents(extract: Extract) -> Iterator[_Block]:
    last, class_name = extract.reader.up_to, extract.ledger.rulebook.ontology.class_name
    yield _Block("Title", extract.ledger.info.name)
    if last:
        yield _Block("Normal", f"What a reader knows by the end of {last.title}.")
    facts: defaultdict[str | None, list[ClaimCard]] = defaultdict(list)
    for claim in extract.claims:
        for id in dict.fromkeys(
            [claim.subject_entity_id, claim.object_entity_id or claim.subject_entity_id]
        ):
            facts[id].append(claim)
    chapters, by_type = _appearances(extract), defaultdict(list)
    for card in extract.entities.values():
        by_type[class_name(card.type)].append(card)
    for type in sorted(by_type, key=lambda type: (type != "Character", type)):
        yield _Block("Heading 1", f"{type}s" if type in ("Character", "Place", "Faction") else type)
        for card in sorted(
            by_type[type], key=lambda c: (-chapters[c.entity_id].total(), fold(c.canonical_name))
        ):
            yield from _entry(card, facts[card.entity_id], list(chapters[card.entity_id]))
    if facts[None]:
        yield _Block("Heading 1", "Other facts")
        yield from map(_fact, facts[None])


def _entry(card: EntityCard, claims: list[ClaimCard], chapters: list[str]) -> Iterator[_Block]:
    yield _Block("Heading 2", card.canonical_name + " (secret)" * bool(card.secret))
    if card.aliases:
        yield _Block("Normal", f"Also called {', '.join(card.aliases)}.")
    about = "\n\n".join(filter(None, [card.summary, card.description]))
    for paragraph in re.split(r"\n\s*\n", corrected_text(about, card.corrections)) if about else ():
        yield _Block("Normal", paragraph)
    yield from map(_fact, claims)
    if chapters[1:]:
        first, last = chapters[0], chapters[-1]
        yield _Block("Normal", f"In {len(chapters):,} chapters, from “{first}” to “{last}”.")
    elif chapters:
        yield _Block("Normal", f"Only in “{chapters[0]}”.")


def _fact(claim: ClaimCard) -> _Block:
    asides = [
        _TRUTHS.get(claim.truth_status or ""),
        circumstances(claim),
        "in an open conflict" if claim.reintroduced_claim else None,
        "secret" if claim.secret else None,
        claim.attribution,
    ]
    aside = "; ".join(filter(None, asides))
    return _Block("List Bullet", f"{claim.text} ({aside})" if aside else claim.text)


def _appearances(extract: Extract) -> defaultdict[str, Counter[str]]:
    """For each entity, its chapters' titles in order, by the names and passages that are shown."""
    documents = extract.ledger.get(DocumentRecord, {p.document_id for p in extract.passages})
    passages = [p for p in extract.passages if documents[p.document_id].position is not None]
    linker = Linker(
        (id, name, name == card.canonical_name)
        for id, card in (extract.entities.items() if passages else ())
        for name in (card.canonical_name, *(card.aliases or ()))
    )
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for passage in sorted(passages, key=lambda p: reading_order(documents[p.document_id])):
        for link in linker.find(passage.snippet_text):
            if link.confidence > NAMED:
                found[link.entity_ids[0]][passage.document_title] += 1
    return found
