"""From Turtle to the `Ontology` that the rules run on."""

from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from functools import cache, lru_cache
from itertools import permutations
from typing import Any

from loregraph.assets import asset
from loregraph.errors import Invalid
from loregraph.lore.names import predicate_key, text_key
from loregraph.lore.ontology import (
    BOUNDS,
    LENGTHS,
    NUMBERS,
    WHOLE_NUMBERS,
    ChainStep,
    Class,
    Condition,
    DataRange,
    Definition,
    Ontology,
    Predicate,
    QualifiedLimit,
    Takes,
    Words,
    number_in,
    reachable,
)
from loregraph.rules.owl.graph import (
    ANY_OBJECT,
    CHAIN,
    CHARACTERISTICS,
    DATA_PROPERTY,
    DEFINITION,
    DOMAIN,
    LABEL,
    LG,
    LINKS,
    OBJECT_GENDER,
    OBJECT_PROPERTY,
    OPPOSITES,
    OVERRIDABLE,
    OWL,
    PHRASES,
    RANGE,
    RDF,
    RDFS,
    READS,
    REFUSES,
    SUBCLASS,
    SWITCHES,
    THING,
    TOP_PROPERTIES,
    TYPE,
    USUAL_LIMIT,
    WORD_GROUPS,
    WORD_LISTS,
    XSD,
    YEARS,
    Naming,
    OwlGraph,
    name_classes,
    name_predicates,
    shown,
)
from loregraph.rules.shapes import shapes
from loregraph.store.syntax import Node, RdfLiteral, Statement, is_blank

Fields = dict[str, Any]


@cache
def starter() -> str:
    """The ontology that a new world starts with, as Turtle."""
    return asset("ontology/lore.ttl").read_text(encoding="utf-8")


@cache
def starter_graph() -> OwlGraph:
    return OwlGraph.parse(starter())


@lru_cache(maxsize=64)
def read_ontology(turtle: str) -> Ontology:
    """The meaning of a stored ontology. A file from a user goes through `load`, which checks it."""
    return read_draft(OwlGraph.parse(turtle)).ontology()


def read_draft(graph: OwlGraph) -> "OntologyDraft":
    draft = OntologyDraft(graph)
    read_predicates(draft)
    read_classes(draft)
    for subject, value in graph.pairs(REFUSES):
        if isinstance(value, RdfLiteral):
            draft.refused.add(_warning_named(value.value))
            draft.enforced.add((subject, REFUSES, value))
    return draft


def _warning_named(written: str) -> str:
    names = {name for s in shapes().values() if s.is_warning for name in (s.name, s.rule)}
    if predicate_key(written) not in names:
        raise Invalid(
            f'The ontology refuses "{written}", but there is no such warning. '
            f"Name one of: {', '.join(sorted(names))}."
        )
    return predicate_key(written)


class OntologyDraft:
    """The fields found so far for each term, and the statements that they came from."""

    def __init__(self, graph: OwlGraph) -> None:
        self.graph = graph
        self.predicate_names = name_predicates(graph)
        self.class_names = name_classes(graph, self.predicate_names)
        self.predicates = self._described(self.predicate_names)
        self.classes = self._described(self.class_names)
        self.refused: set[str] = set()
        self.enforced: set[Statement] = set()
        self.shortfalls: dict[Statement, str] = {}
        """Why a statement is not enforced, or which part of it, where that is not plain."""

    def ontology(self) -> Ontology:
        return Ontology(
            {name: Predicate(name, **_frozen(f)) for name, f in sorted(self.predicates.items())},
            {name: Class(name, **_frozen(f)) for name, f in sorted(self.classes.items())},
            frozenset(self.refused),
        )

    def step(self, expression: Node | None) -> ChainStep | None:
        """The predicate that an expression names, as `p` or as `inverse p`."""
        inverse = expression is not None and is_blank(expression)
        if expression is not None and inverse:
            expression = self.graph.one(expression, OWL + "inverseOf")
        name = self.predicate_names.names.get(expression or "")
        return ChainStep(name, inverse) if name else None

    def _described(self, naming: Naming) -> dict[str, Fields]:
        terms: dict[str, Fields] = {}
        for iri, name in naming.names.items():
            labels = self.graph.texts(iri, LABEL)
            meanings = self.graph.texts(iri, DEFINITION) + self.graph.texts(iri, RDFS + "comment")
            fields: Fields = defaultdict(set)
            fields["label"] = labels[0] if labels else name.replace("_", " ")
            fields["definition"] = meanings[0] if meanings else ""
            fields["aliases"] = naming.aliases[iri]
            terms[name] = fields
        return terms


def _frozen(fields: Fields) -> Fields:
    return {k: frozenset(value) if isinstance(value, set) else value for k, value in fields.items()}


# Predicates: characteristics, annotations and links to one another

_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_predicates(draft: OntologyDraft) -> None:
    for iri, name in draft.predicate_names.names.items():
        for rule, values in draft.graph.about(iri).items():
            for value in values:
                if _read(draft, name, rule, value):
                    draft.enforced.add((str(iri), rule, value))
    _read_disjoint_groups(draft)
    for iri, name in draft.predicate_names.names.items():
        draft.predicates[name]["takes"] = _takes(draft, iri, name)
        draft.predicates[name]["reads"] = next(iter(draft.graph.texts(iri, READS)), "")


def opposite_pair(predicate: str, written: str) -> tuple[str, str]:
    """The two values in `dependent | independent`."""
    values = sorted(text_key(value) for value in written.split("|"))
    if len(values) != 2 or not all(values) or values[0] == values[1]:
        raise Invalid(
            f'The opposites "{written}" of {predicate} are not two different values. '
            "Write each pair with one bar between them: dependent | independent."
        )
    return values[0], values[1]


def _read(draft: OntologyDraft, name: str, rule: str, value: Node) -> bool:
    fields = draft.predicates[name]
    if rule == TYPE and isinstance(value, str) and value in CHARACTERISTICS:
        fields[CHARACTERISTICS[value]] = True
    elif rule in SWITCHES:
        on = _switch(draft, name, rule, value)
        if fields.setdefault(SWITCHES[rule], on) != on:
            raise Invalid(f"{name} has {shown(draft.graph, rule)} both true and false. Keep one.")
    elif rule in LINKS:
        return _link(draft, name, rule, value)
    elif rule == OPPOSITES and isinstance(value, RdfLiteral):
        fields["opposites"].add(opposite_pair(name, value.value))
    elif rule in PHRASES and isinstance(value, RdfLiteral) and value.value.strip():
        fields[PHRASES[rule]].add(" ".join(value.value.split()))
    elif rule == CHAIN:
        steps = [draft.step(member) for member in draft.graph.members(value)]
        if len(steps) < 2 or not all(steps):
            return False
        fields["chains"].add(tuple(steps))
    elif rule in WORD_GROUPS and isinstance(value, RdfLiteral):
        fields[WORD_GROUPS[rule]].add(_word_group(name, WORD_GROUPS[rule], value.value))
    elif rule in WORD_LISTS and isinstance(value, RdfLiteral):
        fields[WORD_LISTS[rule]].update(_words(value.value))
    elif rule == OBJECT_GENDER and isinstance(value, RdfLiteral):
        fields["object_gender"] = max(fields.get("object_gender", ""), text_key(value.value))
    else:
        return rule in (ANY_OBJECT, READS, OVERRIDABLE)
    return True


def _words(written: str) -> tuple[str, ...]:
    return tuple(filter(None, map(text_key, written.split(","))))


def _word_group(predicate: str, field: str, written: str) -> Words:
    key, _, listed = written.rpartition(":")
    group = Words(text_key(key), _words(listed))
    if not group.words or not (group.key or field == "nouns"):
        raise Invalid(
            f'The {field} "{written}" of {predicate} cannot be read. Write what they mean, a '
            "colon, and then the words with commas between them: red: auburn, ginger."
        )
    return group


def _switch(draft: OntologyDraft, name: str, rule: str, value: Node) -> bool:
    if isinstance(value, RdfLiteral) and text_key(value.value) in _ANSWERS:
        return _ANSWERS[text_key(value.value)]
    raise Invalid(
        f"{name} has {shown(draft.graph, rule)} set to {shown(draft.graph, value)}. "
        "Set it to true or false."
    )


def _link(draft: OntologyDraft, name: str, rule: str, value: Node) -> bool:
    field, mutual = LINKS[rule]
    other = draft.predicate_names.name(value)
    if other is None and rule.startswith(LG):
        raise Invalid(
            f"{name} has {shown(draft.graph, rule)} set to {shown(draft.graph, value)}, which is "
            "not a predicate of this ontology. Check the spelling, or declare it."
        )
    if other is None:
        return field == "parents" and not mutual and value in TOP_PROPERTIES
    if other == name and field == "inverses":
        draft.predicates[name]["symmetric"] = True
    elif other != name or field != "parents":
        draft.predicates[name][field].add(other)
        if mutual:
            draft.predicates[other][field].add(name)
    return True


def _read_disjoint_groups(draft: OntologyDraft) -> None:
    for group, members in draft.graph.groups("AllDisjointProperties").items():
        names = [name for member in members if (name := draft.predicate_names.name(member))]
        for name, other in permutations(names, 2):
            draft.predicates[name]["disjoint_with"].add(other)
        if len(names) == len(members):
            draft.enforced.add((group, TYPE, OWL + "AllDisjointProperties"))


def _takes(draft: OntologyDraft, iri: Node, name: str) -> Takes:
    graph, kinds = draft.graph, draft.graph.objects(iri, TYPE)
    lineage = reachable([name], lambda child: draft.predicates[child]["parents"])
    booleans = (subject for subject, value in graph.pairs(RANGE) if value == XSD + "boolean")
    yes_or_no = any(draft.predicate_names.name(subject) in lineage for subject in booleans)
    if OBJECT_PROPERTY in kinds and DATA_PROPERTY in kinds:
        raise Invalid(
            f"{name} is both an object property and a data property. Keep the first if its "
            "objects are entities, the second if they are text."
        )
    if OBJECT_PROPERTY in kinds and "date" in lineage:
        raise Invalid(f"{name} is a date, but an object property. Make it a data property.")
    if yes_or_no and (OBJECT_PROPERTY in kinds or "date" in lineage):
        raise Invalid(
            f"{name} has the yes/no range xsd:boolean, but is an object property or a date. "
            "Remove the range, or make it a plain data property."
        )
    if OBJECT_PROPERTY in kinds:
        return "entity"
    if "date" in lineage:
        return "date"
    if yes_or_no:
        return "nothing"
    if any(_switch(draft, name, ANY_OBJECT, value) for value in graph.objects(iri, ANY_OBJECT)):
        return "anything"
    return "text" if DATA_PROPERTY in kinds else "anything"


# Classes: hierarchy, disjointness, domains, ranges and limits

_MAXIMA = (OWL + "maxCardinality", OWL + "maxQualifiedCardinality")
_EXACT = (OWL + "cardinality", OWL + "qualifiedCardinality")


def read_classes(draft: OntologyDraft) -> None:
    _read_hierarchy(draft)
    _read_disjointness(draft)
    _read_domains_and_ranges(draft)
    for link in (SUBCLASS, OWL + "equivalentClass"):
        for subject, expression in draft.graph.pairs(link):
            _read_restrictions(draft, (subject, link, expression))
    _drop_idle_limits(draft)
    _read_plausibility(draft)
    _note_nested_definitions(draft)


def _read_hierarchy(draft: OntologyDraft) -> None:
    names = draft.class_names.names
    for link in (SUBCLASS, OWL + "equivalentClass"):
        for subject, expression in draft.graph.pairs(link):
            if subject not in names:
                continue
            name = names[subject]
            parents = {names[part] for part in draft.graph.conjuncts(expression) if part in names}
            draft.classes[name]["parents"] |= parents - {name}
            if link != SUBCLASS and expression in names and expression != subject:
                draft.classes[names[expression]]["parents"].add(name)
                draft.enforced.add((subject, link, expression))


def _read_disjointness(draft: OntologyDraft) -> None:
    graph, names = draft.graph, draft.class_names.names
    groups: dict[Statement, list[Node]] = {}
    for subject, other in graph.pairs(OWL + "disjointWith"):
        groups[subject, OWL + "disjointWith", other] = [subject, other]
    for group, members in graph.groups("AllDisjointClasses").items():
        groups[group, TYPE, OWL + "AllDisjointClasses"] = members
    for subject, head in graph.pairs(OWL + "disjointUnionOf"):
        statement = (subject, OWL + "disjointUnionOf", head)
        groups[statement] = graph.members(head)
        draft.shortfalls[statement] = "the parts are kept apart, but nothing has to be one of them"
        for part in groups[statement]:
            if part in names and subject in names:
                draft.classes[names[part]]["parents"].add(names[subject])
    for statement, members in groups.items():
        sides = [graph.disjuncts(member) for member in members]
        for side, other_side in permutations(sides, 2):
            others = {names[other] for other in other_side if other in names}
            for iri in filter(names.__contains__, side):
                draft.classes[names[iri]]["disjoint_with"] |= others
        if all(iri in names for side in sides for iri in side):
            draft.enforced.add(statement)


def _read_domains_and_ranges(draft: OntologyDraft) -> None:
    unions: set[frozenset[str]] = set()
    for link, field in ((DOMAIN, "domain"), (RANGE, "range")):
        for subject, expression in draft.graph.pairs(link):
            if (name := draft.predicate_names.name(subject)) is None:
                continue
            whole = True
            for part in draft.graph.conjuncts(expression):
                options = [draft.class_names.names.get(o) for o in draft.graph.disjuncts(part)]
                if options and all(options):
                    union = frozenset(filter(None, options))
                    unions.add(union)
                    draft.predicates[name][field].add(_union_name(union))
                elif part not in (THING, XSD + "boolean"):
                    whole &= link == RANGE and _read_data_range(draft, name, part)
            if whole:
                draft.enforced.add((subject, link, expression))
    if wide := [union for union in unions if len(union) > 1]:
        named = draft.ontology()
        for union in wide:
            _add_union(draft, named, union)


def _read_data_range(draft: OntologyDraft, name: str, expression: Node) -> bool:
    allowed = data_range(draft.graph, expression)
    if allowed == DataRange():
        return True
    # A date is read by the world's calendar, whose dates need not look like numbers.
    if allowed is None or draft.predicates[name]["takes"] not in ("text", "anything"):
        return False
    draft.predicates[name]["data_ranges"].add(allowed)
    return True


def _union_name(members: frozenset[str]) -> str:
    # No type's normal form has a bar, so an entity can never be given this class.
    return "|".join(sorted(members))


def _add_union(draft: OntologyDraft, named: Ontology, members: frozenset[str]) -> None:
    """Make `A or B` a class of its own, disjoint with whatever can be neither."""
    name = _union_name(members)
    label = " or ".join(named.classes[member].label for member in sorted(members))
    draft.classes[name] = defaultdict(set)
    draft.classes[name]["label"] = label
    exclusions = [named.excluded_by(member) for member in members]
    for other in named.classes:
        if all(named.lineage(other) & excluded for excluded in exclusions):
            draft.classes[name]["disjoint_with"].add(other)
            draft.classes[other]["disjoint_with"].add(name)


def _read_restrictions(draft: OntologyDraft, statement: Statement) -> None:
    subject, link, expression = statement
    names = draft.class_names.names
    # `A and (p some B) SubClassOf C` defines C as an equivalence does.
    if is_blank(subject) and expression in names:
        if _read_definition(draft, names[expression], subject) and link == SUBCLASS:
            draft.enforced.add(statement)
        return
    owner = names.get(subject)
    if owner and link != SUBCLASS and _read_definition(draft, owner, expression):
        draft.enforced.add(statement)
        return
    if owner is None and subject != THING:
        return
    understood = [
        _read_limit(draft, statement, owner, part)
        if is_blank(part)
        else part == THING or (owner is not None and part in draft.class_names.names)
        for part in draft.graph.conjuncts(expression)
    ]
    if link == SUBCLASS and all(understood):
        draft.enforced.add(statement)
    elif any(understood) and statement not in draft.enforced:
        draft.shortfalls.setdefault(statement, "only its named classes and its maxima count")


def _read_limit(
    draft: OntologyDraft, statement: Statement, owner: str | None, restriction: Node
) -> bool:
    graph = draft.graph
    name = draft.predicate_names.names.get(graph.one(restriction, OWL + "onProperty") or "")
    kind = next((kind for kind in _MAXIMA + _EXACT if graph.one(restriction, kind)), None)
    if name is None or kind is None:
        return False
    most = _count(f"A cardinality of {name}", graph.objects(restriction, kind)[0])
    counted = draft.class_names.names.get(graph.one(restriction, OWL + "onClass") or "")
    if most and _counts_every_value(draft, name, restriction):
        draft.predicates[name]["limits"].add((owner, most))
    elif counted or _counts_every_value(draft, name, restriction):
        draft.predicates[name]["qualified_limits"].add(QualifiedLimit(owner, most, counted))
    else:
        draft.shortfalls[statement] = "a maximum counts all values, or those of one named class"
        return False
    if kind in _EXACT and most:
        draft.shortfalls[statement] = "more values are refused, but fewer are not"
    return True


def _read_definition(draft: OntologyDraft, name: str, expression: Node) -> bool:
    """Whether every alternative in an expression can be tested. Those that can define the class."""
    found = [_definition(draft, option) for option in draft.graph.disjuncts(expression)]
    if is_blank(expression):
        draft.classes[name]["definitions"].update(filter(None, found))
    return is_blank(expression) and bool(found) and all(found)


def _definition(draft: OntologyDraft, expression: Node) -> Definition | None:
    names = draft.class_names.names
    parts = [part for part in draft.graph.conjuncts(expression) if part != THING]
    conditions = [_condition(draft, part) for part in parts if part not in names]
    if not conditions or not all(conditions):
        return None
    classes = frozenset(names[part] for part in parts if part in names)
    return Definition(classes, frozenset(filter(None, conditions)))


def _condition(draft: OntologyDraft, restriction: Node) -> Condition | None:
    graph = draft.graph
    if (step := draft.step(graph.one(restriction, OWL + "onProperty"))) is None:
        return None
    if (value := graph.one(restriction, OWL + "hasValue")) is not None:
        text = value.value if isinstance(value, RdfLiteral) else _individual(draft, value)
        # A yes/no predicate is only ever stated as true: a "no" is a denial.
        if draft.predicates[step.predicate]["takes"] == "nothing" and text_key(text) != "true":
            return None
        return Condition(*step, value=text_key(text))
    if (some := graph.one(restriction, OWL + "someValuesFrom")) is None:
        return None
    if some == THING or data_range(graph, some) == DataRange():
        return Condition(*step)
    name = draft.class_names.names.get(some)
    return Condition(*step, some=name) if name else None


def _individual(draft: OntologyDraft, iri: str) -> str:
    """The name of the entity that an individual stands for. Naming it is all that it does."""
    draft.enforced.add((iri, TYPE, OWL + "NamedIndividual"))
    return shown(draft.graph, iri).replace("_", " ")


def _note_nested_definitions(draft: OntologyDraft) -> None:
    """Say where a restriction's class of objects has members by definition: they do not count."""
    graph, names = draft.graph, draft.class_names.names
    defined = reachable(
        (name for name, fields in draft.classes.items() if fields.get("definitions")),
        lambda name: draft.classes[name]["parents"],
    )
    for statement in [s for s in draft.enforced if s[1] in (SUBCLASS, OWL + "equivalentClass")]:
        options = (option for side in statement[::2] for option in graph.disjuncts(side))
        for part in (part for option in options for part in graph.conjuncts(option)):
            kind = graph.one(part, OWL + "someValuesFrom") or graph.one(part, OWL + "onClass")
            maxima = (graph.one(part, rule) for rule in _MAXIMA + _EXACT)
            is_ban = any(isinstance(most, RdfLiteral) and most.value == "0" for most in maxima)
            if (name := names.get(kind or "")) in defined and not is_ban:
                draft.shortfalls[statement] = (
                    f"an object counts if its own type is a kind of {name}, "
                    "but not if it only meets a definition"
                )


def _read_plausibility(draft: OntologyDraft) -> None:
    for iri, name in draft.class_names.names.items():
        fields = draft.classes[name]
        for rule, field in YEARS.items():
            for value in draft.graph.objects(iri, rule):
                years = _count(f"The {field.replace('_', ' ')} of {name}", value)
                if fields.setdefault(field, years) != years:
                    raise Invalid(
                        f"{name} has two values for {shown(draft.graph, rule)}. Keep one."
                    )
                draft.enforced.add((str(iri), rule, value))
        for value in draft.graph.objects(iri, USUAL_LIMIT):
            written, _, most = (value.value if isinstance(value, RdfLiteral) else "").partition(":")
            if (predicate := draft.predicate_names.name(RdfLiteral(written))) is None:
                raise Invalid(
                    f"The usual limit {shown(draft.graph, value)} of {name} names no predicate of "
                    "this ontology. Write a predicate, a colon and a number: has_parent: 2."
                )
            limit = _count(f"The usual limit of {predicate} for {name}", RdfLiteral(most))
            if dict(fields["usual_limits"]).get(predicate, limit) != limit:
                raise Invalid(f"{name} has two usual limits for {predicate}. Keep one.")
            fields["usual_limits"].add((predicate, limit))
            draft.enforced.add((str(iri), USUAL_LIMIT, value))


def _count(what: str, number: Node) -> int:
    digits = number.value.strip().removeprefix("+") if isinstance(number, RdfLiteral) else ""
    if not digits.isdecimal() or len(digits) > 9:
        raise Invalid(f"{what} is not a count. Use a number such as 2.")
    return int(digits)


def _counts_every_value(draft: OntologyDraft, name: str, restriction: Node) -> bool:
    """Whether `max 2 Character` comes to the same as `max 2`."""
    if data_range := draft.graph.one(restriction, OWL + "onDataRange"):
        return not is_blank(data_range)
    qualifier = draft.graph.one(restriction, OWL + "onClass") or THING
    lineage = reachable([name], lambda child: draft.predicates[child]["parents"])
    ranges = [cls for predicate in lineage for cls in draft.predicates[predicate]["range"]]
    certain = reachable(ranges, lambda child: draft.classes[child]["parents"])
    return qualifier == THING or draft.class_names.names.get(qualifier) in certain


def _drop_idle_limits(draft: OntologyDraft) -> None:
    """Keep the tightest limit for each class, so that equal meanings are equal values."""
    for fields in draft.predicates.values():
        limits = fields["limits"] | ({(None, 1)} if fields.get("single_valued") else set())
        fields["single_valued"] = (None, 1) in limits
        fields["limits"] = {
            (owner, most)
            for owner, most in limits - {(None, 1)}
            if not any(o in (owner, None) and m <= most for o, m in limits - {(owner, most)})
        }


# Data ranges: a datatype, its facets, or a list of values

ANY_TEXT = (RDFS + "Literal", RDF + "PlainLiteral", RDF + "langString", XSD + "string")
_DEEPEST = 8


def data_range(graph: OwlGraph, node: Node, depth: int = 0) -> DataRange | None:
    """What a range allows, or None if it is not of a form that can be enforced."""
    if isinstance(node, RdfLiteral) or depth == _DEEPEST:
        return None
    if node in ANY_TEXT:
        return DataRange()
    if node.startswith((XSD, OWL)):
        return _built_in(node.rpartition("#")[2])
    if head := graph.one(node, OWL + "oneOf"):
        return _listed(graph.members(head))
    if definition := graph.one(node, OWL + "equivalentClass"):
        return data_range(graph, definition, depth + 1)
    datatype = graph.one(node, OWL + "onDatatype")
    if datatype is None or (base := data_range(graph, datatype, depth + 1)) is None:
        return None
    facets = set(base.facets)
    for restriction in graph.members(graph.one(node, OWL + "withRestrictions")):
        for iri, (value, *_) in graph.about(restriction).items():
            facet = iri.removeprefix(XSD)
            limit = number_in(value.value) if isinstance(value, RdfLiteral) else None
            if limit is None or facet not in (LENGTHS if base.kind == "text" else BOUNDS):
                return None
            facets.add((facet, limit))
    return replace(base, facets=frozenset(facets))


def _built_in(name: str) -> DataRange | None:
    if name not in WHOLE_NUMBERS:
        return DataRange("number") if name in NUMBERS else None
    bounds = zip(("minInclusive", "maxInclusive"), WHOLE_NUMBERS[name], strict=True)
    facets = frozenset((facet, Decimal(limit)) for facet, limit in bounds if limit is not None)
    return DataRange("whole number", facets)


def _listed(members: list[Node]) -> DataRange | None:
    values = [member for member in members if isinstance(member, RdfLiteral)]
    if not values or len(values) < len(members):
        return None
    numeric = all(_built_in(value.datatype.rpartition("#")[2]) for value in values)
    one_of = frozenset(text_key(value.value) for value in values)
    return DataRange("number" if numeric else "text", one_of=one_of)
