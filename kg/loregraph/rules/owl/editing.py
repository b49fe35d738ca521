"""Changing an ontology file. What its author wrote stays as it is."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

from loregraph.errors import Invalid
from loregraph.lore.names import predicate_key
from loregraph.lore.predicate import PredicatePatch
from loregraph.rules.owl.graph import (
    ALIAS,
    ANNOTATION_PROPERTY,
    ANY_OBJECT,
    BASE,
    CHAIN,
    CLASS,
    DATA_PROPERTY,
    DEFINITION,
    IN_USE,
    LABEL,
    LG,
    LINKS,
    OBJECT_GENDER,
    OBJECT_PROPERTY,
    OPPOSITES,
    OWL,
    PHRASE,
    RANGE,
    SUBPROPERTY,
    TOP_PROPERTIES,
    TRUE,
    TYPE,
    USUAL_LIMIT,
    WEAK_ALIAS,
    WORD_GROUPS,
    WORD_LISTS,
    YEARS,
    OwlGraph,
    name_predicates,
    placeholders,
    shown,
)
from loregraph.rules.owl.loading import load_stored
from loregraph.rules.owl.reader import OntologyDraft, opposite_pair, read_ontology, starter_graph
from loregraph.rules.owl.syntax import TurtleFile, expand, rewritten
from loregraph.store.syntax import Node, RdfLiteral, Statement, Syntax, is_blank, parse
from loregraph.store.terms import lore_iri

# In OWL 2 DL these axioms fix whether a property is an object or a data property.
_BINDING = {
    *(RANGE, SUBPROPERTY, OWL + "equivalentProperty"),
    *(OWL + "propertyDisjointWith", OWL + "onProperty"),
}
_OF_OBJECTS = {
    OWL + f"{name}Property"
    for name in ("InverseFunctional", "Transitive", "Reflexive", "Irreflexive", "Asymmetric")
}


class OntologyEditor:
    def __init__(self, turtle: str) -> None:
        self._file = TurtleFile(turtle)
        self._names = name_predicates(self._file.graph)
        self._statements = dict.fromkeys(self._file.graph.statements)
        self._ontology = read_ontology(turtle)
        self._new: dict[str, str] = {}

    def turtle(self) -> str:
        before = self._file.graph
        # The OWL API would bring a removed axiom back from the annotations on it.
        for note in before.instances(OWL + "Axiom"):
            parts = ("annotatedSource", "annotatedProperty", "annotatedTarget")
            annotated = tuple(before.one(note, OWL + part) for part in parts)
            if annotated in before.statements and annotated not in self._statements:
                self._forget(note)
        added = self._statements.keys() - set(before.statements)
        return self._file.stating([*self._statements, *annotation_declarations(before, added)])

    def find(self, written: str) -> str | None:
        """The IRI of a declared predicate, by any of its spellings."""
        name = self._ontology.predicate(written).name
        return self._names.find(name) or self._new.get(name)

    def declared(self, written: str, takes_entities: bool = False) -> str:
        """The IRI of a predicate, declared now if it is new."""
        if iri := self.find(written):
            return iri
        if not (name := predicate_key(written)):
            raise Invalid("A predicate's name is empty. Give it one, such as eye_colour.")
        iri = self._new[name] = lore_iri(name)
        if iri in placeholders(self._file.graph):
            takes_entities |= OBJECT_PROPERTY in self.objects(iri, TYPE)
            self._forget(iri)
        for statement in declaration(name, OBJECT_PROPERTY if takes_entities else DATA_PROPERTY):
            self.state(statement, True)
        self.state((iri, ANY_OBJECT, TRUE), not takes_entities and name != "date")
        return iri

    def objects(self, subject: str, rule: str) -> list[Node]:
        return [o for s, p, o in self._statements if (s, p) == (subject, rule)]

    def state(self, statement: Statement, holds: bool) -> None:
        if holds:
            self._statements[statement] = None
        else:
            self._statements.pop(statement, None)

    def drop(self, unwanted: Callable[[str, str, Node], bool]) -> None:
        self._statements = {s: None for s in self._statements if not unwanted(*s)}

    def link(self, iri: str, rule: str, others: list[str]) -> None:
        """Join a predicate to exactly these others, whichever end the file wrote a link from."""
        mutual, linked = LINKS[rule][1], set()
        for statement in [s for s in self._statements if s[1] == rule]:
            subject, _, value = statement
            target = self.find(value.value) if isinstance(value, RdfLiteral) else value
            if subject == iri or (mutual and target == iri):
                other = target if subject == iri else subject
                self.state(statement, other in others)
                linked.add(other)
        for other in others:
            if other not in linked:
                self.state((iri, rule, other), True)

    def make_disjoint(self, iri: str, names: Iterable[str]) -> None:
        """Make a predicate disjoint with exactly these others.

        OWL 2 DL wants both of one kind, so one that takes any object follows the other.
        """
        others = [self.declared(name) for name in names]
        group = [iri, *others]
        if any(OBJECT_PROPERTY in self.objects(each, TYPE) for each in group):
            for each in group:
                if self.objects(each, ANY_OBJECT):
                    self.retype(each, OBJECT_PROPERTY)
        self.link(iri, OWL + "propertyDisjointWith", others)

    def retype(self, iri: str, kind: str) -> None:
        """Make a predicate an object or a data property, if none of its axioms forbids it."""
        former = DATA_PROPERTY if kind == OBJECT_PROPERTY else OBJECT_PROPERTY
        if former in self.objects(iri, TYPE):
            self._check_free(iri, kind)
            self.drop(
                lambda s, p, o: (
                    s == iri and p in (TYPE, SUBPROPERTY) and o in (former, *TOP_PROPERTIES)
                )
            )
        self.drop(lambda subject, rule, _: (subject, rule) == (iri, ANY_OBJECT))
        self.state((iri, TYPE, kind), True)

    def _check_free(self, iri: str, kind: str) -> None:
        graph = self._file.graph
        grouped = any(iri in group for group in graph.groups("AllDisjointProperties").values())
        bound = any(
            iri in (subject, value)
            and (rule in _BINDING or value in _OF_OBJECTS)
            and value not in TOP_PROPERTIES
            and (subject, rule, value) in self._statements
            for subject, rule, value in graph.statements
        )
        if grouped or bound:
            needed = "an entity" if kind == OBJECT_PROPERTY else "a date"
            raise Invalid(
                f"This rule needs {needed} as the object of "
                f'"{shown(graph, iri)}", but its other axioms give it another '
                "kind of object. Use a new predicate, or change those in the ontology file."
            )

    def _forget(self, node: str) -> None:
        self.drop(lambda subject, _rule, _value: subject == node)


# Editing one predicate


def edit_predicate(turtle: str, name: str, *, takes_entities: bool = False, **fields: Any) -> str:
    """The ontology with these fields of one predicate changed, checked as `load` checks a file.

    The fields are those of `PredicatePatch`, and each replaces what the ontology said.
    A new predicate is declared, as an object property if `takes_entities` or its rules say so.
    """
    if unknown := fields.keys() - PredicatePatch.model_fields.keys():
        raise Invalid(f"A predicate has no field {min(unknown)}. Check the spelling.")
    editor = OntologyEditor(turtle)
    if fields.get("ends") and editor.find(name) is None:
        fields.setdefault("date_valued", True)
    name = read_ontology(turtle).predicate(name).name
    iri = editor.declared(name, takes_entities)
    _edit_switches(editor, iri, fields)
    _edit_links(editor, iri, fields)
    _edit_texts(editor, iri, name, fields)
    if fields.get("symmetric") or fields.get("acyclic") or fields.get("inverse_of"):
        editor.retype(iri, OBJECT_PROPERTY)
    elif fields.get("date_valued"):
        editor.retype(iri, DATA_PROPERTY)
    if "disjoint_with" in fields:
        editor.make_disjoint(iri, fields["disjoint_with"])
    loaded = load_stored(editor.turtle())
    edited = loaded.ontology.predicate(name)
    outcome = {"single_valued": edited.single_valued, "date_valued": edited.takes == "date"}
    for field, value in outcome.items():
        if fields.get(field, value) != value:
            raise Invalid(
                f"{edited.name} stays {field.replace('_', '-')}, because that follows from other "
                "axioms. Change those in the ontology file."
            )
    if "disjoint_with" in fields:
        wanted = {loaded.ontology.predicate(other).name for other in fields["disjoint_with"]}
        if kept := edited.disjoint_with - wanted:
            raise Invalid(
                f"{edited.name} stays disjoint with {min(kept)}, because a group of disjoint "
                "properties lists both. Change that in the ontology file."
            )
    return loaded.turtle


def _edit_switches(editor: OntologyEditor, iri: str, fields: dict[str, Any]) -> None:
    if "single_valued" in fields:
        editor.state((iri, TYPE, OWL + "FunctionalProperty"), fields["single_valued"])
    if "symmetric" in fields:
        editor.state((iri, TYPE, OWL + "SymmetricProperty"), fields["symmetric"])
        editor.state((iri, OWL + "inverseOf", iri), False)
    if "acyclic" in fields:
        editor.drop(lambda subject, rule, _: (subject, rule) == (iri, LG + "acyclic"))
        editor.state((iri, LG + "acyclic", TRUE), fields["acyclic"])
    if "date_valued" in fields:
        date = editor.declared("date") if fields["date_valued"] else editor.find("date")
        if date and date != iri:
            editor.state((iri, SUBPROPERTY, date), fields["date_valued"])


def _edit_links(editor: OntologyEditor, iri: str, fields: dict[str, Any]) -> None:
    if "inverse_of" in fields:
        inverses = [editor.declared(name) for name in filter(None, [fields["inverse_of"]])]
        editor.link(iri, OWL + "inverseOf", inverses)
        for inverse in inverses:
            editor.retype(inverse, OBJECT_PROPERTY)
    if "incompatible_with" in fields:
        others = [editor.declared(name) for name in fields["incompatible_with"]]
        editor.link(iri, LG + "incompatibleWith", others)
    if "ends" in fields:
        editor.link(iri, LG + "ends", [editor.declared(name) for name in fields["ends"]])


def _edit_texts(editor: OntologyEditor, iri: str, name: str, fields: dict[str, Any]) -> None:
    def replace(rule: str, texts: Iterable[str], key: Callable[[str], Hashable]) -> None:
        """Texts that mean the same as a wanted one keep their author's spelling."""
        wanted = {key(text): text for text in texts if text.strip()}
        for value in editor.objects(iri, rule):
            if not isinstance(value, RdfLiteral) or key(value.value) not in wanted:
                editor.state((iri, rule, value), False)
        kept = {key(v.value) for v in editor.objects(iri, rule) if isinstance(v, RdfLiteral)}
        for meaning, text in wanted.items():
            if meaning not in kept:
                editor.state((iri, rule, RdfLiteral(text.strip())), True)

    if "aliases" in fields:
        aliases = list(fields["aliases"])
        weak = {
            predicate_key(v.value)
            for v in editor.objects(iri, WEAK_ALIAS)
            if isinstance(v, RdfLiteral)
        }
        replace(WEAK_ALIAS, [a for a in aliases if predicate_key(a) in weak], predicate_key)
        replace(ALIAS, [a for a in aliases if predicate_key(a) not in weak], predicate_key)
    if "phrases" in fields:
        replace(PHRASE, fields["phrases"], lambda text: " ".join(text.split()))
    if "opposites" in fields:
        pairs = [" | ".join(pair) or "|" for pair in fields["opposites"]]
        replace(OPPOSITES, pairs, lambda text: opposite_pair(name, text))


# Writing the file that an author opens in Protégé


def write(
    turtle: str,
    syntax: Syntax = "turtle",
    undeclared_predicates: Mapping[str, bool] | None = None,
    undeclared_classes: Iterable[str] = (),
) -> bytes:
    """A stored ontology as a file, listing also the terms that are in use but undeclared.

    `undeclared_predicates` says of each whether its objects are entities. A listed term stays
    undeclared in meaning until its author changes something about it.
    """
    terms = _undeclared(turtle, undeclared_predicates or {}, undeclared_classes)
    if terms:
        turtle = _listing(turtle, terms)
    if syntax == "turtle":
        return turtle.encode()
    xml = rewritten(*parse(turtle, "turtle", BASE), "rdfxml")
    try:
        expand(xml)
    except Invalid:
        raise Invalid(
            "This ontology has a character or a property name that XML cannot carry. "
            "Ask for Turtle instead."
        ) from None
    return xml.encode()


def _undeclared(
    turtle: str, predicates: Mapping[str, bool], classes: Iterable[str]
) -> dict[str, str]:
    """The kind of declaration that each undeclared name needs."""
    ontology = read_ontology(turtle)
    names = {ontology.class_name(written) for written in classes}
    terms = dict.fromkeys(sorted(names - ontology.classes.keys()), CLASS)
    for written, takes_entities in sorted(predicates.items()):
        if (name := ontology.predicate(written).name) not in ontology.predicates:
            terms[name] = OBJECT_PROPERTY if takes_entities else DATA_PROPERTY
    return terms


def _listing(turtle: str, terms: Mapping[str, str]) -> str:
    file = TurtleFile(turtle)
    taken = {node for statement in file.graph.statements for node in statement}
    added: list[Statement] = []
    for name, kind in terms.items():
        if name and lore_iri(name) not in taken:
            added += [*declaration(name, kind), (lore_iri(name), DEFINITION, IN_USE)]
    added += annotation_declarations(file.graph, added)
    return file.stating(file.graph.statements + added)


# Upgrading: adding the starter's terms that a file lacks

_TRANSITIVE, _IRREFLEXIVE = OWL + "TransitiveProperty", OWL + "IrreflexiveProperty"
# A term that is there already gains these where it has none: they derive, warn or give words.
_ADDED_TO_OLD_TERMS = {
    *(CHAIN, USUAL_LIMIT, OBJECT_GENDER, *YEARS, *WORD_GROUPS, *WORD_LISTS),
    *(LG + name for name in ("unlikelyWith", "objectIsMother", "meansDead", "meansDestroyed")),
}


def upgraded(turtle: str) -> str:
    file = TurtleFile(turtle)
    own, given = OntologyDraft(file.graph), OntologyDraft(starter_graph())
    names = [(given.predicate_names, own.predicate_names), (given.class_names, own.class_names)]
    # A term of the same name may have another IRI, and then the new axioms speak of that one.
    homes = {iri: ours.find(name) for theirs, ours in names for iri, name in theirs.names.items()}
    new = {iri for iri, home in homes.items() if home is None}
    new |= {*given.graph.instances(ANNOTATION_PROPERTY)} - {
        *own.graph.instances(ANNOTATION_PROPERTY)
    }

    def is_wanted(subject: str, rule: str, value: Node) -> bool:
        if subject in new:
            is_name = rule in (ALIAS, LABEL) and isinstance(value, RdfLiteral) and subject in homes
            ours = own.class_names if subject in given.class_names.names else own.predicate_names
            return not (is_name and isinstance(value, RdfLiteral) and ours.find(value.value))
        if homes.get(subject) != subject:
            return False
        is_lacking = rule in _ADDED_TO_OLD_TERMS and not own.graph.objects(subject, rule)
        return is_lacking or value in new or value == _TRANSITIVE

    added = [s for s in given.graph.statements if is_wanted(*s)]
    added += [part for _, _, value in added for part in _parts(given.graph, value)]
    # A blank node's label is new each time a file is read, so the text would never be the same.
    labels = {s: f"_:starter{n}" for n, (s, _, _) in enumerate(added) if is_blank(s)}
    taken = {s for s, _, _ in own.graph.statements}
    while not taken.isdisjoint(labels.values()):
        labels = {blank: label + "x" for blank, label in labels.items()}
    added = [(labels.get(s, s), p, labels.get(str(o)) or homes.get(o) or o) for s, p, o in added]
    idle = placeholders(own.graph) & new
    kept = [statement for statement in own.graph.statements if statement[0] not in idle]
    # OWL 2 DL forbids the checkbox beside a chain, and the annotation means the same.
    chained = {s for s, p, o in added if p == CHAIN or o == _TRANSITIVE}
    kept = [
        (s, LG + "irreflexive", TRUE)
        if s in chained and o == _IRREFLEXIVE and p == TYPE
        else (s, p, o)
        for s, p, o in kept
    ]
    return file.stating([*kept, *added])


def _parts(graph: OwlGraph, node: Node) -> Iterator[Statement]:
    """The statements that spell out a blank node, such as a list."""
    for rule, values in graph.about(node).items() if is_blank(node) else ():
        for value in values:
            yield str(node), rule, value
            yield from _parts(graph, value)


# Declarations, which keep a file in OWL 2 DL


def declaration(name: str, kind: str) -> list[Statement]:
    iri = lore_iri(name)
    return [(iri, TYPE, kind), (iri, LABEL, RdfLiteral(name.replace("_", " ")))]


def annotation_declarations(graph: OwlGraph, added: Iterable[Statement]) -> list[Statement]:
    """The starter's declarations of the annotations that new statements use and a file lacks."""
    known = starter_graph()
    missing = set(known.instances(ANNOTATION_PROPERTY)) - set(graph.instances(ANNOTATION_PROPERTY))
    needed: list[Statement] = []
    pending = list(added)
    while used := missing & {rule for _, rule, _ in pending}:
        missing -= used
        pending = [statement for statement in known.statements if statement[0] in used]
        needed += pending
    return needed
