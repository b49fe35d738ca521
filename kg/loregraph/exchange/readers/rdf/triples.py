"""Triples as rows: a plain one is a true claim, and a reified one says how true it is."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from loregraph.exchange.readers.entities import entity_row
from loregraph.exchange.readers.rdf.nodes import (
    DCTERMS,
    EVER,
    LABELS,
    LG,
    LORE,
    OWL,
    PROV,
    RDF,
    RDFS,
    SKOS,
    TYPE,
    Nodes,
)
from loregraph.exchange.readers.source import Source
from loregraph.exchange.readers.words import truth_named, whole_number
from loregraph.exchange.rows import ClaimRow, DocumentRow, Ref, Row, Verbatim
from loregraph.rules.owl.graph import local_name
from loregraph.store.syntax import Node, RdfLiteral
from loregraph.store.terms import PREFIXES, THING

_DESCRIPTIONS = (DCTERMS + "description", RDFS + "comment")
_ALIASES = (*LABELS, SKOS + "altLabel")
_OF_THE_ENTITY = {TYPE, *_ALIASES, *_DESCRIPTIONS, DCTERMS + "created", DCTERMS + "modified"}
_INDIVIDUALS = {OWL + "NamedIndividual", OWL + "Thing", RDFS + "Resource", LG + "Entity"}
_BOOLEAN = PREFIXES["xsd"] + "boolean"


def rows_of(source: Source, nodes: Nodes) -> Iterator[Row]:
    reified = {node: None for node, found in nodes.properties.items() if RDF + "predicate" in found}
    claimed = {(nodes.link(node, RDF + "subject"), _object(nodes, node)) for node in reified}
    left_out: Counter[str] = Counter()
    for node in nodes.properties:
        types = [t for t in nodes.links(node, TYPE) if t not in _INDIVIDUALS]
        if node in reified:
            yield _reified(source, nodes, node)
        elif LG + "Document" in types and nodes.text(node, LG + "text"):
            yield _document(source, nodes, node)
        elif machinery := [t for t in types if t.startswith((LG, OWL, RDF, RDFS))]:
            left_out[local_name(machinery[0])] += 1
        elif node.startswith((LORE, EVER, "urn:loregraph:")) or not (ref := nodes.ref(node)):
            left_out["unnamed or structural"] += 1
        else:
            yield from _entity(source, nodes, node, ref, claimed)
    if left_out:
        listed = ", ".join(f"{kind} ({count:,})" for kind, count in left_out.most_common())
        yield source.skipped("", f"These nodes are no entities, claims or documents: {listed}.")


def _place(node: str) -> str:
    return "a blank node" if node.startswith("_:") else f"<{node}>"


def _stored_id(node: str) -> str | None:
    return node.removeprefix(THING) if node.startswith(THING) else None


def _object(nodes: Nodes, claim: str) -> Node:
    return next(iter(nodes.values(claim, RDF + "object")), RdfLiteral("true", _BOOLEAN))


def _entity(
    source: Source, nodes: Nodes, node: str, ref: Ref, claimed: set[tuple[str, Node]]
) -> Iterator[Row]:
    fields = {
        "aliases": nodes.texts(node, *_ALIASES),
        "summary": nodes.texts(node, LG + "summary"),
        "description": nodes.texts(node, *_DESCRIPTIONS),
        "tags": nodes.texts(node, LG + "tag"),
    }
    place = _place(node)
    yield entity_row(source.name, place, ref, fields, nodes.is_secret(node) or None)
    for predicate, values in nodes.properties[node].items():
        if predicate in _OF_THE_ENTITY or predicate.startswith(LG):
            continue
        for value in values:
            # An export repeats each true claim as plain triples, with its inverse and its parents.
            if predicate.startswith((LORE, EVER)) and claimed & {(node, value), (value, node)}:
                continue
            name = nodes.term_name(predicate)
            if isinstance(value, RdfLiteral) and value.datatype == _BOOLEAN:
                yield ClaimRow(source.name, place, ref, name, None, truth_named(value.value))
            elif other := _value(nodes, value):
                yield ClaimRow(source.name, place, ref, name, other)
            else:
                yield source.skipped(place, f"Its {name} is blank, or a blank node with no label.")


def _value(nodes: Nodes, value: Node) -> Ref | Verbatim | None:
    if isinstance(value, str):
        return nodes.ref(value)
    return None if value.datatype == _BOOLEAN else Verbatim(value.value)


def _reified(source: Source, nodes: Nodes, node: str) -> Row:
    def text(name: str) -> str | None:
        return nodes.text(node, LG + name)

    state = local_name(nodes.link(node, LG + "state")) or "active"
    if state not in ("active", "staged"):
        return source.skipped(_place(node), f"The claim is {state}.")
    document = nodes.link(nodes.link(node, PROV + "wasDerivedFrom"), LG + "document")
    truth = truth_named(local_name(nodes.link(node, LG + "truth")))
    prevalence = None
    with suppress(ValueError):
        prevalence = float(text("prevalence") or "")
    return ClaimRow(
        source.name,
        _place(node),
        nodes.ref(nodes.link(node, RDF + "subject")),
        nodes.term_name(nodes.link(node, RDF + "predicate")),
        _value(nodes, _object(nodes, node)),
        # To describe a statement is not to assert it.
        truth or "UNKNOWN",
        valid_from=text("validFrom"),
        valid_until=text("validUntil"),
        claimed_by=nodes.ref(nodes.link(node, PROV + "wasAttributedTo")),
        source=text("source") or nodes.text(document, DCTERMS + "title"),
        context=text("context"),
        secret=nodes.is_secret(node) or nodes.is_secret(document) or None,
        notes=text("notes"),
        belief_prevalence=prevalence,
        gloss=text("gloss"),
        # A player's export has no truth, and must not undo the world's.
        claim_id=_stored_id(node) if truth else None,
    )


def _document(source: Source, nodes: Nodes, node: str) -> DocumentRow:
    return DocumentRow(
        source.name,
        _place(node),
        key=node,
        title=nodes.text(node, DCTERMS + "title") or local_name(node),
        text=nodes.text(node, LG + "text") or "",
        mode="MYTHIC" if nodes.link(node, LG + "mode") == LG + "MYTHIC" else "STRICT",
        kind=nodes.text(node, LG + "kind"),
        author=nodes.text(node, DCTERMS + "creator"),
        in_world_date=nodes.text(node, LG + "inWorldDate"),
        position=whole_number(nodes.text(node, LG + "position")),
        secret=nodes.is_secret(node) or None,
        document_id=_stored_id(node),
    )
