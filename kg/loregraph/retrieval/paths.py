"""Questions about relations: reading one as steps from some entities, and following the steps.

"Where was the wife of Aldren's father born?" starts at Aldren and goes father, wife, born, through
the claims that the reader may see. This module knows English grammar and no relation: those words
are in `relation_words.py`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.linking import NAMED, Link
from loregraph.lore.names import fold
from loregraph.lore.rulebook import Rulebook
from loregraph.retrieval.relation_words import (
    ARTICLES,
    BE,
    DATE_WORDS,
    HAVE,
    LOCATIVES,
    PLACE_WORDS,
    POSSESSIVES,
    PREPOSITIONS,
    Relation,
    RelationWords,
    Sense,
)
from loregraph.retrieval.words import STOP_WORDS
from loregraph.rules.derivation import (
    ALWAYS,
    Axioms,
    Derivation,
    Scope,
    Sees,
    TooMuchToDerive,
    canon,
    scope_of,
)
from loregraph.rules.kinship import PARENT, KinTerms, genders

_MOST_WORDS, _MOST_NAMES, _MOST_STEPS, _MOST_PARTS_TRIED = 120, 4, 10, 3

_TOKEN = re.compile(r"(?P<owns>(?<=\S)['’ʼ`][sS]\b|(?<=[sxz])['’ʼ](?!\w))|[^\W_]+|[,.;:?!(—–]| - ")
_OWNS, _PAUSE = "'s", ","
_AND = frozenset(["and", "or"])
_DO = frozenset(["do", "does", "did"])
_BECOME = BE | {"become", "became", "becomes"}
_RELATIVES = frozenset(["who", "whom", "that", "which", "where"])
_PRONOUNS = POSSESSIVES | {"he", "she", "it", "they", "him", "them", "whose", "latter"}
_CLAUSE_ENDS = frozenset([_PAUSE, "then"])
_SOMEBODY = PLACE_WORDS | frozenset(
    [
        "person",
        "people",
        "one",
        "ones",
        "individual",
        "man",
        "men",
        "woman",
        "women",
        "lady",
        "girl",
        "boy",
        "someone",
        "somebody",
    ]
)
_GRAMMAR = STOP_WORDS | PREPOSITIONS | {_OWNS, _PAUSE}
_GENERATIONS = ("great", "grand")
_SIDES = {"paternal": "father", "maternal": "mother"}
# Far worse than any other misfit: a verb is read backwards only if nothing else is found.
_BACKWARDS = 10
# Far more than a result can hold, so that a later step still finds the few that lead on.
_MOST_PATHS = 300


class Branch(NamedTuple):
    """What one word of a question asks for."""

    choices: tuple[tuple[Relation, ...], ...]
    """Its meanings, the likeliest first. Later ones are tried only where those find nothing."""
    gender: str | None = None
    side: str | None = None
    """The gender of the first person on the way: a maternal uncle is reached through a woman."""
    generations: int = 0
    """How many times "great" stands before it."""
    optional: bool = False
    """Whether it may only describe someone, as "the king" does, and so can be passed over."""


Step = tuple[Branch, ...]
"""It has several branches in "father and mother"."""


class Route(NamedTuple):
    starts: tuple[str, ...]
    """Every entity that has the name."""
    steps: tuple[Step, ...]


@dataclass(eq=False)
class _Item:
    """A word, a name, or the words of one relation."""

    word: str
    start: int
    end: int
    entity_ids: tuple[str, ...] = ()
    senses: tuple[Sense, ...] = ()
    generations: int = 0
    side: str | None = None
    is_noun: bool = False
    owner: "_Item | None" = field(default=None, repr=False)
    """The name that it is bound to by "'s" or "of"."""

    @property
    def is_plain(self) -> bool:
        """Whether it is a word that says nothing of the route, such as "eldest"."""
        return not (self.entity_ids or self.senses or self.word in _GRAMMAR)


@dataclass
class _Use:
    """How a relation's word stands to the entities that have been reached so far."""

    place: int
    to_holder: bool
    """Whether it leads to whom the noun names, or to who does what the verb says."""
    preposition: str = ""
    is_loose: bool = False
    """Whether it is a noun that neither "'s" nor "of" binds."""


@dataclass(frozen=True)
class Lookups:
    """What reading a question needs of the world. Each must answer for one reader alone."""

    vocabulary: RelationWords
    rulebook: Rulebook
    has_predicate: Callable[[str], bool]
    named_in_part: Callable[[str], Sequence[str]]


def routes(question: str, links: Sequence[Link], lookups: Lookups) -> list[Route]:
    """One for each name in a question, or none if it names no relation."""
    items = _items(question, links, lookups)
    if not any(item.senses for item in items):
        return []
    sentence = _Sentence(_with_partial_names(question, items, lookups), lookups)
    return [Route(name.entity_ids, sentence.steps(name)) for name in sentence.names]


# From text to items


def _items(question: str, links: Sequence[Link], lookups: Lookups) -> list[_Item]:
    tokens = [
        token for token, _ in zip(_TOKEN.finditer(question), range(_MOST_WORDS), strict=False)
    ]
    words = [_word(token) for token in tokens]
    relations = {
        n: item for n in range(len(words)) if (item := _relation(tokens, words, n, lookups))
    }
    if not relations:
        return []
    names = _names(question, links, tokens, words, list(relations.values()))
    items: list[_Item] = []
    for n, token in enumerate(tokens):
        if items and token.start() < items[-1].end:
            continue
        item = relations.get(n)
        if item is None or any(item.start < name.end and name.start < item.end for name in names):
            # "Who's", but "Albert I's".
            is_verb = words[n] == _OWNS and items and items[-1].word in STOP_WORDS
            word = "is" if is_verb else words[n]
            item = _Item(word, *token.span())
        items.append(next((name for name in names if name.start <= item.start < name.end), item))
    return _with_sides(items, lookups)


def _word(token: re.Match[str]) -> str:
    if token["owns"]:
        return _OWNS
    if not token[0][0].isalnum():
        return _PAUSE
    return token[0].lower() if token[0].isascii() else fold(token[0])


def _relation(
    tokens: list[re.Match[str]], words: list[str], first: int, lookups: Lookups
) -> _Item | None:
    """The relation whose words start here, with any "great" or "grand" before them."""
    match, has_predicate = lookups.vocabulary.match, lookups.has_predicate
    place, word = first, words[first]
    found = match(words, place, has_predicate)
    while not found and words[place] in _GENERATIONS and place + 1 < len(words):
        place += 1
        found = match(words, place, has_predicate)
    generations, word = place - first, words[place]
    while not found and word.startswith(_GENERATIONS):
        generations, word = generations + 1, word[len("great") :]
        found = match([word], 0, has_predicate) if word else None
    if not found:
        return None
    last = place + found.length - 1
    span = tokens[first].start(), tokens[last].end()
    return _Item(" ".join(words[place : last + 1]), *span, (), found.senses, generations)


def _names(
    question: str,
    links: Sequence[Link],
    tokens: list[re.Match[str]],
    words: list[str],
    relations: list[_Item],
) -> list[_Item]:
    """The links, less those that are ordinary words here, like someone recorded as "Daughter"."""

    def is_ordinary(link: Link) -> bool:
        if question[link.start].isupper() and link.start > 0 and not question.isupper():
            return False
        return all(
            word in _GRAMMAR or any(r.start <= token.start() < r.end for r in relations)
            for token, word in zip(tokens, words, strict=True)
            if link.start <= token.start() < link.end
        )

    names = [link for link in links if link.start <= tokens[-1].start() and not is_ordinary(link)]
    if not question.islower():
        names = [link for link in names if link.confidence >= NAMED] or names
    return [_Item("", link.start, link.end, link.entity_ids) for link in names]


def _with_sides(items: list[_Item], lookups: Lookups) -> list[_Item]:
    """Fold "maternal" and "on her mother's side" into the relation that they qualify."""
    gender_of = lookups.rulebook.ontology.gender_of
    kept: list[_Item] = []
    for item in items:
        before = [each.word for each in kept[-4:]]
        if item.senses and before and before[-1] in _SIDES:
            item.side = gender_of(_SIDES[kept.pop().word])
        elif item.word in ("side", "line") and before:
            parent = before[-2] if before[-1] == _OWNS else _SIDES.get(before[-1], "")
            size = 4 if before[-1] == _OWNS else 3
            qualified = [each for each in kept[:-size] if each.senses]
            if qualified and before[-size:][0] in ("on", "from", "in") and gender_of(parent):
                qualified[-1].side = gender_of(parent)
                del kept[-size:]
                continue
        kept.append(item)
    return kept


def _with_partial_names(question: str, items: list[_Item], lookups: Lookups) -> list[_Item]:
    """Take "Edward VII" for Edward VII Wettin, and not for everyone who is called Edward."""
    has_capitals = any(question[item.start].isupper() for item in items[1:])

    def may_be_name(item: _Item) -> bool:
        is_marked = not (has_capitals and question[item.start].islower())
        return bool(item.entity_ids) or (item.is_plain and is_marked)

    runs = [list(run) for _, run in groupby(items, may_be_name)]
    found: list[_Item] = []
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        is_bound = (following and following[0].word == _OWNS) or (found and found[-1].word == "of")
        if may_be_name(run[0]) and (is_bound or (has_capitals and found)):
            run = _as_name(question, run, lookups)
        found += run
    return found


def _as_name(question: str, run: list[_Item], lookups: Lookups) -> list[_Item]:
    size = len(run)
    parts = [(0, size), *((n, size) for n in range(1, size)), *((0, n) for n in range(1, size))]
    for first, last in sorted(parts, key=lambda part: part[0] - part[1])[:_MOST_PARTS_TRIED]:
        part, rest = run[first:last], [*run[:first], *run[last:]]
        if any(item.is_plain for item in part) and not any(item.entity_ids for item in rest):
            start, end = part[0].start, part[-1].end
            if ids := lookups.named_in_part(question[start:end]):
                return [*run[:first], _Item("", start, end, tuple(ids)), *run[last:]]
    return run


# From items to steps


class _Sentence:
    def __init__(self, items: list[_Item], lookups: Lookups) -> None:
        self._items, self._lookups = items, lookups
        self._vocabulary = lookups.vocabulary
        self.names = [item for item in items if item.entity_ids][:_MOST_NAMES]
        self._drop_descriptions()
        for place, item in enumerate(items):
            item.is_noun = bool(item.senses) and self._is_noun(place)
        for name in self.names:
            self._bind(name)
        plain = {item.word for item in items if not item.senses}
        self._answers = set[str]().union(
            self._vocabulary.dates if plain & DATE_WORDS else (),
            self._vocabulary.places if plain & PLACE_WORDS else (),
        )
        """The predicates that give the kind of answer that is asked for: a date or a place."""

    def steps(self, name: _Item) -> tuple[Step, ...]:
        groups = self._grouped(self._without_echoes(self._uses(name)))[:_MOST_STEPS]
        steps = [tuple(self._branch(use, g is groups[-1]) for use in g) for g in groups]
        if groups and self._wants_more(groups[-1][-1]):
            asked = (name for name in sorted(self._answers) if self._is_declared(name))
            steps.append((Branch((tuple(map(Relation, asked)),)),))
        return tuple(steps)

    # What each word is

    def _word(self, place: int) -> str:
        return self._items[place].word if 0 <= place < len(self._items) else _PAUSE

    def _before(self, place: int) -> int:
        """The place of the nearest earlier item that is not a plain word."""
        place -= 1
        while place >= 0 and self._items[place].is_plain:
            place -= 1
        return place

    def _drop_descriptions(self) -> None:
        """Words that look like relations and are not: "on what date", "Queen Elin", "own son"."""
        items, dates = self._items, self._vocabulary.dates
        events = [
            item
            for item in items
            if item.word not in DATE_WORDS | PLACE_WORDS
            and any(sense.relation.predicate in dates for sense in item.senses)
        ]
        has_grammar = any(item.word in _GRAMMAR - {_PAUSE} for item in items)
        for place, (item, following) in enumerate(pairwise([*items, _Item(_PAUSE, 0, 0)])):
            is_noun = any(sense.is_noun for sense in item.senses) and not item.word.endswith("ed")
            is_title = is_noun and following.entity_ids and has_grammar
            is_title = is_title and self._word(place - 1) not in {_OWNS, *_RELATIVES, *POSSESSIVES}
            is_adjective = following.senses and self._word(place - 1) in {_OWNS, *POSSESSIVES}
            is_adjective = is_adjective and not any(sense.is_noun for sense in item.senses)
            is_kind = events and item.word in DATE_WORDS | PLACE_WORDS
            if is_title or is_adjective or is_kind:
                item.senses = ()

    def _is_noun(self, place: int) -> bool:
        item, before = self._items[place], self._word(self._before(place))
        if item.word.endswith("ed"):
            return False
        if (before == _OWNS and self._word(place - 1) == _OWNS) or self._word(place + 1) == _OWNS:
            return True
        if self._word(place - 1) in ARTICLES | POSSESSIVES or self._word(place + 1) == "of":
            return True
        if not any(sense.is_noun for sense in item.senses):
            return False
        # "Who mentors Wren?", "Whom did Wren mentor?"
        follows_do = any(each.word in _DO for each in self._items[:place])
        follows_subject = place > 0 and self._items[place - 1].word not in _GRAMMAR
        is_last = not any(each.senses or each.word in HAVE for each in self._items[place + 1 :])
        is_bare = follows_do and follows_subject and is_last and not self._items[place - 1].is_plain
        return not (is_bare or self._word(place - 1) == "who")

    def _bind(self, name: _Item) -> None:
        """Mark the nouns that are this name's, so that no other name's route takes them."""
        place = self._items.index(name)
        for each in self._possessions(place):
            self._items[each].owner = name
        while self._word(place := self._before(place)) in ARTICLES:
            pass
        if self._word(place) == "of" and place > 0 and self._items[place - 1].is_noun:
            self._items[place - 1].owner = self._items[place - 1].owner or name

    def _possessions(self, pivot: int) -> list[int]:
        """The nouns of "Aldren's father's wife"."""
        found: list[int] = []
        for place in range(pivot + 1, len(self._items)):
            item = self._items[place]
            is_joined = item.word in _AND and found and self._is_noun_at(place + 1)
            if item.is_noun and not (
                self._word(place + 1) == "of" and self._before(place) == pivot
            ):
                found.append(place)
            elif not (item.is_plain or item.word == _OWNS or is_joined):
                break
        return found

    def _is_noun_at(self, place: int) -> bool:
        return 0 <= place < len(self._items) and self._items[place].is_noun

    # In which order, and which way

    def _uses(self, name: _Item) -> list[_Use]:
        """Outwards from the name, and then outwards from the pronoun of each later clause."""
        items, pivot = self._items, self._items.index(name)
        ends = [n for n in range(pivot, len(items)) if items[n].word in _CLAUSE_ENDS]
        ends.append(len(items))
        uses = list(self._clause(0, pivot, ends[0], name))
        for before, end in pairwise(ends):
            uses += self._clause(before + 1, self._pronoun(before + 1, end), end, name)
        return uses

    def _pronoun(self, start: int, end: int) -> int:
        """The place in a later clause that stands for whoever has been reached."""
        for place in range(start, end):
            word = self._word(place)
            if word in _PRONOUNS or (word in ("that", "this") and place + 1 < end):
                return place
        verbs = (n for n in range(start, end) if self._items[n].senses)
        return next((n - 1 for n in verbs if not self._items[n].is_noun), end)

    def _clause(self, start: int, pivot: int, end: int, name: _Item) -> Iterator[_Use]:
        items = self._items
        places = [
            n for n in range(start, end) if items[n].senses and items[n].owner in (None, name)
        ]
        possessions = [n for n in self._possessions(pivot) if n in places]
        yield from (_Use(place, to_holder=True) for place in possessions)
        left = [n for n in places if n <= pivot]
        right = [n for n in places if n > pivot and n not in possessions]
        # Whether all between here and the pivot is one noun phrase, which still lacks its verb.
        in_phrase, place = True, pivot
        while place >= start:
            word = self._word(place) if place < end else ""
            is_bound = self._word(place + 1) in ("of", "to", _OWNS)
            is_head = (word in _SOMEBODY or self._is_noun_at(place)) and not is_bound
            if place < pivot and in_phrase and right and (word in _RELATIVES or is_head):
                # "The woman whom Aldren married": the verb comes before what is said of the woman.
                if self._is_noun_at(place) or any(each < place for each in left) or right[1:]:
                    yield self._after_pivot(right.pop(0), pivot, place)
                in_phrase = False
            if place in left:
                owners = self._owners(place, left)
                yield from (self._before_pivot(each, pivot, end) for each in owners)
                place = owners[0]
                in_phrase = items[place].is_noun and self._word(place - 1) != "whose"
            elif place < pivot and (word in BE or word in _DO or word in HAVE):
                in_phrase = in_phrase and word in _DO
            place -= 1
        yield from (self._after_pivot(place, pivot) for place in right)

    def _owners(self, place: int, among: list[int]) -> list[int]:
        """In "the father's mother of Aldren", the father comes first."""
        found = [place]
        while self._word(owns := self._before(found[0])) == _OWNS and owns - 1 in among:
            found.insert(0, owns - 1)
        return found

    def _before_pivot(self, place: int, pivot: int, end: int) -> _Use:
        following = self._word(place + 1)
        if not self._items[place].is_noun:
            # "Who killed Aldren?", but "who was killed by Aldren?"
            return _Use(place, following != "by", following if following in PREPOSITIONS else "")
        if self._word(self._before(place)) == "whose" and following != "of":
            return _Use(place, to_holder=False)
        is_bound = following in ("of", "to", "for", _OWNS) or self._word(place - 1) == _OWNS
        return _Use(place, to_holder=True, is_loose=not is_bound and pivot < end)

    def _after_pivot(self, place: int, pivot: int, head: int | None = None) -> _Use:
        following, before = self._word(place + 1), self._word(self._before(place))
        if self._items[place].is_noun:
            between = {item.word for item in self._items[pivot + 1 : place]}
            if (
                before == _OWNS
                or (before in POSSESSIVES and "as" not in between)
                or before == "whose"
            ):
                return _Use(place, to_holder=True)
            if following == "of" and self._word(place + 2) in _PRONOUNS | {"that", "this"}:
                return _Use(place, to_holder=True)
            # "Aldren is the father of whom?", "who has Aldren as a father?", but "Aldren had a son"
            is_held = following == "of" or (self._word(pivot - 1) in HAVE and "as" in between)
            is_held = is_held or bool(between & _BECOME and not between & HAVE)
            return _Use(place, to_holder=not is_held, is_loose=not is_held)
        fronted = (a.word for a, b in pairwise(self._items[:pivot]) if b.word in ("whom", "which"))
        prepositions = [word for word in (following, *fronted) if word in PREPOSITIONS]
        if head is not None and self._word(head) in PLACE_WORDS:
            prepositions.append("in")
        return _Use(place, "by" in prepositions, "".join(prepositions[:1]))

    def _without_echoes(self, uses: list[_Use]) -> list[_Use]:
        """Take each step once: "the wife whom he married", "he had a son. Where is that son?"."""
        kept: list[_Use] = []
        for use in uses:
            item, before = self._items[use.place], self._word(use.place - 1)
            if kept and item.is_noun:
                last = self._items[kept[-1].place]
                is_same = use.place < kept[-1].place or self._are_alike(item, last)
                if not last.is_noun and use.is_loose and is_same:
                    last.senses = tuple(s._replace(gender=_gender(item)) for s in last.senses)
                    continue
                is_again = kept[-1].is_loose and item.word == last.word and before == "the"
                if before in ("that", "this", "said") or (
                    is_again and self._word(use.place + 1) != "of"
                ):
                    continue
            kept.append(use)
        return kept

    def _are_alike(self, one: _Item, other: _Item) -> bool:
        readings = self._lookups.rulebook.readings
        first, second = (
            {p.name for s in item.senses for p, _ in readings(s.relation.predicate, true=True)}
            for item in (one, other)
        )
        return not first.isdisjoint(second)

    def _grouped(self, uses: list[_Use]) -> list[list[_Use]]:
        """Put together what is asked of the same entities: "born and died", "father or mother"."""
        groups: list[list[_Use]] = []
        for use in uses:
            if groups and self._is_beside(groups[-1][-1], use):
                groups[-1].append(use)
            else:
                groups.append([use])
        return groups

    def _is_beside(self, one: _Use, other: _Use) -> bool:
        first, last = sorted((one.place, other.place))
        between = {item.word for item in self._items[first + 1 : last]} - ARTICLES
        senses = self._items[one.place].senses
        is_event = any(sense.relation.predicate in self._vocabulary.dates for sense in senses)
        if between & _AND and (is_event or between <= _AND):
            return True
        return not any(map(self._gives_entities, senses))

    # What each word means

    def _branch(self, use: _Use, is_last: bool) -> Branch:
        item = self._items[use.place]
        senses = [s for s in item.senses if s.is_noun == item.is_noun] or list(item.senses)
        if not is_last:
            senses = list(filter(self._gives_entities, senses)) or senses
        misfits: dict[Relation, int] = {}
        for sense in senses:
            # The place of a founding is found from what was founded, though "founding" is a noun.
            to_holder = use.to_holder and not (item.is_noun and sense.preposition in LOCATIVES)
            relation = sense.relation if to_holder else sense.relation.reversed()
            misfit = self._misfit(sense, use, is_last)
            found = dict.fromkeys([relation, *self._bearing_on(relation)], misfit)
            if not (sense.is_noun and item.is_noun):
                found[relation.reversed()] = misfit + _BACKWARDS
            misfits |= {r: min(n, misfits.get(r, n)) for r, n in found.items()}
        choices = (
            tuple(r for r in misfits if misfits[r] == n) for n in sorted({*misfits.values()})
        )
        gender = _gender(item) if use.to_holder or not item.is_noun else None
        is_optional = use.is_loose and self._word(self._before(use.place)) == "the"
        return Branch(tuple(choices), gender, item.side, item.generations, is_optional)

    def _misfit(self, sense: Sense, use: _Use, is_last: bool) -> int:
        if is_last and sense.relation.predicate in self._answers:
            return 0
        pair = {sense.preposition, use.preposition}
        if use.preposition and (len(pair) == 1 or pair <= LOCATIVES):
            return 1
        return 2 if sense.preposition in ("", "by") else 3

    def _bearing_on(self, relation: Relation) -> list[Relation]:
        """A death answers "is she alive?"."""
        declared = self._vocabulary.ontology.predicates.values()
        name = relation.predicate
        return [Relation(p.name) for p in declared if name in p.ends or name in p.incompatible_with]

    def _wants_more(self, last: _Use) -> bool:
        """Whether it asks where or when in words that no predicate has: "where does she rest?"."""
        item = self._items[last.place]
        is_answered = any(sense.relation.predicate in self._answers for sense in item.senses)
        asks = any(
            each.word in ("where", "when") or before.word in ("what", "which")
            for before, each in pairwise([_Item(_PAUSE, 0, 0), *self._items])
            if each.word in DATE_WORDS or each.word in PLACE_WORDS
        )
        return asks and item.is_noun and not is_answered

    def _gives_entities(self, sense: Sense) -> bool:
        predicate = self._vocabulary.ontology.predicates.get(sense.relation.predicate)
        return predicate is None or predicate.takes in ("entity", "anything")

    def _is_declared(self, name: str) -> bool:
        return name in self._vocabulary.ontology.predicates or self._lookups.has_predicate(name)


def _gender(item: _Item) -> str | None:
    return next((sense.gender for sense in item.senses if sense.gender), None)


class Path(NamedTuple):
    entities: tuple[str, ...]
    """Where it starts, and whom each step has reached."""
    claims: tuple[ClaimRecord, ...] = ()
    scope: Scope = ALWAYS
    ended: bool = False
    """Whether it has come to a text, from which nothing leads on."""


class Paths(NamedTuple):
    answers: list[Path]
    """Those that take every step."""
    partial: list[Path]
    """If there are none, those that come furthest."""


def follow(
    view: View, sees: Sees, ranked: bool, routes: Iterable[Route], scores: Mapping[str, float]
) -> Paths:
    """With `ranked`, paths through canon come before those through myth.

    Among the rest, the order is by what the last claim `scores` for the question's words.
    """
    met: list[ClaimRecord] = []

    def noting(claims: list[ClaimRecord]) -> list[ClaimRecord]:
        met.extend(seen := list(sees(claims)))
        return seen

    def walk(sees: Sees) -> Paths:
        walker, found = _Walker(view, sees), Paths([], [])
        for route in routes:
            paths, is_whole = walker.along(route)
            found[not is_whole].extend(paths)
        for paths in found:
            paths.sort(key=lambda path: -scores.get(path.claims[-1].id, 0))
        return found

    first = walk(lambda claims: canon(noting(claims))) if ranked else walk(sees)
    if len(list(canon(met))) == len(met):
        return first
    second = walk(sees)
    return Paths(first.answers + second.answers, first.partial + second.partial)


class _Walker:
    def __init__(self, view: View, sees: Sees) -> None:
        self._view, self._sees = view, sees
        self._derivation = Derivation(view, sees)
        self._axioms = view.rulebook.ontology.compiled(Axioms)
        self._kin = view.rulebook.ontology.compiled(KinTerms)

    def along(self, route: Route) -> tuple[list[Path], bool]:
        """The paths that come furthest, and whether that is all the way."""
        paths, is_whole = [Path((id,)) for id in route.starts], True
        for place, step in enumerate(route.steps, 1):
            try:
                is_last = place == len(route.steps)
                longer = [p for branch in step for p in self._branch(paths, branch, is_last)]
            except TooMuchToDerive:
                longer = []
            if not longer and not all(branch.optional for branch in step):
                is_whole = False
                break
            paths = longer[:_MOST_PATHS] or paths
        return [path for path in paths if path.claims], is_whole

    def _branch(self, paths: list[Path], branch: Branch, is_last: bool) -> list[Path]:
        paths = [path for path in paths if not path.ended]
        for relations in branch.choices:
            found: dict[tuple[tuple[str, ...], str], Path] = {}
            for relation in relations:
                for path in self._by(paths, relation, branch, is_last):
                    found.setdefault((path.entities, path.claims[-1].id), path)
            if fitting := self._of_gender(found.values(), branch.gender, lambda p: p.entities[-1]):
                return fitting
        return []

    def _by(
        self, paths: list[Path], relation: Relation, branch: Branch, is_last: bool
    ) -> list[Path]:
        """A great-aunt is a parent's aunt, and a great-grandson a grandson's child."""
        tie = self._kin.generations.get(self._axioms.normal(*relation))
        parent = self._kin.by_blood.get(PARENT)
        if not (tie and parent and (branch.generations or branch.side)):
            return [
                *self._step(paths, relation),
                *(self._texts(paths, relation) if is_last else ()),
            ]
        is_up = tie.up >= tie.down
        further = [Relation(parent.name, not is_up)] * branch.generations
        starts = {path.entities: len(path.claims) for path in paths}
        for step in [*further, relation] if is_up else [relation, *further]:
            paths = self._step(paths, step)
        depth = 1 + branch.generations

        def first_relative(path: Path) -> str:
            start = path.entities[:-depth]
            return min(set(path.claims[starts[start]].entity_ids) - {start[-1]}, default=start[-1])

        return self._of_gender(paths, branch.side, first_relative)

    def _step(self, paths: list[Path], relation: Relation) -> list[Path]:
        ask = self._derivation.backward if relation.inverse else self._derivation.forward
        onward: dict[str, list[Path]] = {}
        for derived in ask(relation.predicate, dict.fromkeys(p.entities[-1] for p in paths)):
            near, far = (derived.subject, derived.object)[:: -1 if relation.inverse else 1]
            if len(onward.setdefault(near, [])) < _MOST_PATHS:
                premises = derived.premises[:: -1 if relation.inverse else 1]
                onward[near].append(Path((far,), premises, derived.scope))
        return list(_joined(paths, onward))

    def _texts(self, paths: list[Path], relation: Relation) -> list[Path]:
        """The last step can end in a date or some words."""
        links, rulebook = self._derivation.links, self._view.rulebook
        onward = {
            id: [
                Path((), (claim,), scope_of(claim, rulebook) or ALWAYS, ended=True)
                for claim in links.texts(relation.predicate, id)
            ]
            for id in (path.entities[-1] for path in paths if not relation.inverse)
        }
        return list(_joined(paths, onward))

    def _of_gender(
        self, paths: Collection[Path], gender: str | None, whom: Callable[[Path], str]
    ) -> list[Path]:
        """Those that are not known to be of another gender, and those known to be of it first."""
        if not gender:
            return list(paths)
        known = genders(self._view, self._sees, {whom(p) for p in paths if not p.ended})
        fitting = [p for p in paths if p.ended or known.get(whom(p)) in (None, gender)]
        return sorted(fitting, key=lambda path: whom(path) not in known)


def _joined(paths: list[Path], onward: Mapping[str, list[Path]]) -> Iterator[Path]:
    """Steps need not hold at once: one can ask where someone's late wife was born."""
    for path in paths:
        for step in onward.get(path.entities[-1], ()):
            context = path.scope.context or step.scope.context
            if step.scope.context in (None, context):
                scope = Scope(context=context)
                yield Path(
                    path.entities + step.entities, path.claims + step.claims, scope, step.ended
                )
