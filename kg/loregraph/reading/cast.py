"""Which names are one person, place or faction.

Names are joined only by their words and their company, never by a description. Where it is unsure,
it leaves two apart: a merge is one key press, and a wrong one spoils every fact about them both.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid5

from loregraph.lore.entity import Entity
from loregraph.lore.names import fold
from loregraph.reading import english
from loregraph.reading.names import NameUsage
from loregraph.reading.text import Name
from loregraph.reading.vocabulary import Vocabulary

PERSON, PLACE, FACTION = "Character", "Place", "Faction"

_NEW_ENTITIES = UUID("0b6f5a52-3c1d-4e57-9a0e-7d2b8c4f1e63")
_NEARBY = 12
"""In sentences."""
_CLEARLY_MORE = 3


@dataclass(eq=False)
class Member:
    """Someone or something that the book names."""

    type: str
    usages: list[NameUsage] = field(default_factory=list)
    gender: str = ""
    known: Entity | None = None
    """Its entity, if it has one already."""
    id: str = ""
    is_person: bool = True

    @property
    def count(self) -> int:
        return sum(usage.count for usage in self.usages)

    @property
    def uses(self) -> Counter[str]:
        return sum((usage.uses for usage in self.usages), Counter())

    @property
    def names(self) -> list[str]:
        """As the book writes them: the fullest that is at all usual first, then the commonest."""
        named = [u for u in self.usages if u.name.words] or self.usages
        if not named:
            return []

        def fullness(usage: NameUsage) -> tuple[bool, float]:
            title, words = usage.name
            is_full = len(words) > 1
            return is_full, usage.count * ((0.4 if is_full else 4) if title else 1)

        best = max(named, key=fullness)
        rest = sorted((u for u in named if u is not best), key=lambda usage: -usage.count)
        return [usage.written for usage in (best, *rest)]

    @property
    def name(self) -> str:
        return self.known.canonical_name if self.known else self.names[0]

    @property
    def confidence(self) -> float:
        """That it is what its type says."""
        evidence = sum(_evidence(usage)[self.type] for usage in self.usages)
        return round(min(0.99, 1 - 0.7 / (1 + evidence / 4)), 2)

    @property
    def entity(self) -> Entity:
        """As it is, or as it would be if it were accepted."""
        name, *aliases = self.known.names if self.known else self.names
        fields: dict[str, Any] = {
            "canonical_name": name,
            "aliases": tuple(aliases),
            "type": self.type,
        }
        return self.known or Entity.model_construct(None, id=self.id, **fields)


class Cast:
    """`genders` are canon's. `earlier` gives the id that each name was last proposed under."""

    def __init__(
        self,
        usages: Mapping[Name, NameUsage],
        vocabulary: Vocabulary,
        known: Mapping[str, Entity],
        genders: Mapping[str, str],
        earlier: Mapping[str, str],
    ) -> None:
        self._vocabulary, self._usages = vocabulary, usages
        self.members: list[Member] = []
        self.meanings: dict[Name, list[Member]] = {}
        """Whom each name may mean. One that several share has them all."""
        self._bearing: defaultdict[str, list[Member]] = defaultdict(list)
        self.by_id = {id: self._known(e, genders.get(id, "")) for id, e in known.items()}
        unknown = []
        for usage in sorted(usages.values(), key=lambda usage: (-usage.count, usage.name)):
            if usage.entity_ids:
                self._give(usage, [self.by_id[id] for id in usage.entity_ids])
            else:
                unknown.append(usage)
        self._gather(unknown)
        self.members.sort(key=lambda member: -member.count)
        for member in (m for m in self.members if m.is_person and m.usages and not m.gender):
            member.gender = self._gender(member.usages, margin=1)
        for member in (member for member in self.members if not member.known):
            names = [fold(name) for name in member.names]
            ids = [*filter(None, map(earlier.get, names)), *(new_id(name) for name in names)]
            member.id = next((id for id in ids if id not in self.by_id), new_id(repr(names)))
            self.by_id[member.id] = member

    def add(self, name: str, type: str) -> Member:
        """One whom another reader has found."""
        usage = NameUsage(Name("", tuple(fold(name).split())), Counter([name]))
        member = Member(type, [usage], id=new_id(name), is_person=type == PERSON)
        if member.id not in self.by_id:
            self.members.append(member)
        return self.by_id.setdefault(member.id, member)

    def _known(self, entity: Entity, gender: str) -> Member:
        classes = self._vocabulary.ontology.classes_of(entity.type)
        is_person = classes.isdisjoint((PLACE, FACTION, "Item", "Event", "Concept", "Species"))
        member = Member(entity.type, [], gender, entity, entity.id, is_person)
        self.members.append(member)
        return member

    def _gather(self, usages: Sequence[NameUsage]) -> None:
        types = {usage.name: _type(usage) for usage in usages}
        people = [u.name for u in self._usages.values() if types.get(u.name, PERSON) == PERSON]
        words = {word for name in people for word in name.words} - english.PLACE_NOUNS
        persons = []
        for usage in usages:
            type, name = types[usage.name], usage.name
            is_family = len(name.words) == 1 and name.words[0].removesuffix("s") in words
            is_like_a_person = not (words.isdisjoint(name.words) or usage.uses["the"])
            if is_like_a_person and (type is None or (type == PLACE and _may_be_a_person(usage))):
                type = PERSON
            # Ida Marsh is no marsh, if Ida is a person.
            if (
                type == PLACE
                and not usage.uses["in"]
                and types.get(Name("", name.words[:1])) == PERSON
                and "'s" not in name.words
            ):
                type = PERSON
            if type == PERSON and self._is_two_names(
                usage, types.get(Name("", name.words[:1])) == PLACE
            ):
                continue
            if is_family and name.words[0].endswith("s") and usage.uses["the"] * 2 > usage.count:
                continue
            if type == PERSON:
                persons.append(usage)
            elif type:
                self._give(usage, [self._new(type)])
        for usage in (u for u in persons if len(u.name.words) > 1):
            self._give(usage, self._same_full_name(usage) or [self._new(PERSON)])
        single = [usage for usage in persons if len(usage.name.words) == 1]
        for usage in single:
            if called := self._with_given_name(usage):
                self._give(usage, called)
        for titled in (True, False):
            for usage in single:
                if usage.name not in self.meanings and bool(usage.name.title) == titled:
                    bearers = self._titled(usage) if titled else self._with_surname(usage)
                    self._give(usage, bearers or [self._new(PERSON)])
        for usage in (u for u in persons if not u.name.words):
            self._title_alone(usage)

    def _is_two_names(self, usage: NameUsage, opens_with_a_place: bool) -> bool:
        """As in "she told Mrs. Allan Anne was ill"."""
        words = usage.name.words
        last = self._usages.get(Name("", words[-1:]))
        is_given = any(len(n.words) > 1 and n.words[:1] == words[-1:] for n in self._usages)
        is_apart = is_given or opens_with_a_place
        is_apart = is_apart or (usage.uses["opens"] > 0 and Name("", words[:1]) not in self._usages)
        is_rare = last is not None and last.count > 10 * usage.count and usage.count < 3
        return len(words) > 1 and is_rare and is_apart

    def _new(self, type: str) -> Member:
        self.members.append(Member(type, is_person=type == PERSON))
        return self.members[-1]

    def _give(self, usage: NameUsage, members: list[Member]) -> None:
        self.meanings[usage.name] = members
        if len(members) == 1:
            (member,) = members
            member.usages.append(usage)
            if member.is_person and not member.gender:
                member.gender = self._gender(member.usages)
            for word in usage.name.words if member.is_person else ():
                if member not in self._bearing[word]:
                    self._bearing[word].append(member)

    def _gender(self, usages: Iterable[NameUsage], margin: int = 6) -> str:
        """By a title, or else by pronouns. A few of those may be someone else's."""
        votes = Counter[str]()
        for usage in usages:
            if gender := self._vocabulary.titles.get(usage.name.title):
                return gender
            votes.update({gender: usage.uses[gender] for gender in ("male", "female")})
        (gender, most), (_, fewer) = votes.most_common(2)
        return gender if most >= 1.5 * fewer + margin else ""

    def _agree(self, usage: NameUsage, member: Member) -> bool:
        gender = self._gender([usage])
        return not gender or not member.gender or gender == member.gender

    def _is_a_wife_by_her_husbands_name(self, name: Name) -> bool:
        """As "Mrs. Charles Musgrove" is."""
        if name.title not in ("mrs", "lady") or not name.words:
            return False
        others = [
            usage
            for usage in self._usages.values()
            if usage.name.words[:1] == name.words[:1] and usage.name.title not in ("mrs", "lady")
        ]
        return bool(others) and self._gender(others, margin=2) == "male"

    def _same_full_name(self, usage: NameUsage) -> list[Member]:
        name, is_wife = usage.name, self._is_a_wife_by_her_husbands_name(usage.name)

        def is_same(other: Name) -> bool:
            short, long = sorted((name.words, other.words), key=len)
            ends = (short[0], short[-1]) == (long[0], long[-1]) or long[: len(short)] == short
            titles = {name.title, other.title} - {""}
            return (
                len(short) > 1
                and ends
                and is_wife == self._is_a_wife_by_her_husbands_name(other)
                and (len(titles) < 2 or not titles <= {"mr", "mrs", "miss", "sir"})
            )

        return [
            member
            for member in self._bearing[name.words[0]]
            if any(is_same(other.name) for other in member.usages if other.name.words)
        ][:1]

    def _with_given_name(self, usage: NameUsage) -> list[Member]:
        """Those whom "Anne", "Miss Anne" or "Sir Walter" may mean."""
        (word,), is_wife = usage.name.words, self._is_a_wife_by_her_husbands_name(usage.name)
        called = [
            member
            for member in self._bearing[word]
            if any(
                len(other.name.words) > 1
                and other.name.words[0] == word
                and is_wife == self._is_a_wife_by_her_husbands_name(other.name)
                for other in member.usages
            )
            if self._agree(usage, member)
        ]
        called = [member for member in called if self._is_no_namesake(usage, member)]
        if usage.name.title:
            same = [m for m in called if usage.name.title in _titles(m)]
            called = same or [m for m in called if not _has_another_title(m, usage.name.title)]
        if len(called) > 1:
            nearby = {member: _nearby(usage, member) for member in called}
            first, second, *_ = sorted(called, key=lambda member: -nearby[member])
            if nearby[first] >= _CLEARLY_MORE * nearby[second] and nearby[first]:
                return [first]
            # A leading figure's full name is seldom given, but before the others' if at all.
            if usage.count > 2 * _CLEARLY_MORE * sum(member.count for member in called):
                return [min(called, key=lambda member: member.usages[0].places[0])]
        return called

    def _is_no_namesake(self, usage: NameUsage, member: Member) -> bool:
        """A Mary who is in every chapter is not the Lady Mary Grierson who is mentioned once."""
        if usage.name.title == "mr" and usage.name._replace(title="mrs") in self._usages:
            return member.count > 5 * usage.count
        if usage.name.title in english.COURTESY.values():
            return 4 * _nearby(usage, member) >= min(usage.count, 20) + 1
        if usage.count < 10 * member.count:
            return True
        surname = member.usages[0].name.words[-1]
        has_family = sum(name.words[-1:] == (surname,) for name in self._usages) > 1
        return has_family or _places(member)[0] <= usage.places[usage.count // 6]

    def _titled(self, usage: NameUsage) -> list[Member]:
        """Whom "Mrs. Lynde" means: not any Lynde, but one who is there and never beside her."""
        title, (word,) = usage.name
        bearers = [
            m for m in self._bearing[word] if any(word in u.name.words[-1:] for u in m.usages)
        ]
        bearers = [m for m in bearers if self._agree(usage, m) and not _has_another_title(m, title)]
        likely = {}
        for member in bearers:
            has_title, smaller = title in _titles(member), min(usage.count, member.count)
            share = max(_nearby(usage, member) / usage.count, _share_near(member, usage))
            is_apart = _together(usage, member) <= 0.05 * smaller + (len(bearers) == 1)
            if has_title:
                # A full name brings its bearer in, and the short one follows.
                fits = _places(member)[0] <= usage.places[0] + _NEARBY or (
                    share >= 0.7 and title != "mrs"
                )
            elif title in ("mrs", "miss"):
                fits = share >= 0.5 and self._gender(member.usages, margin=2) == "female"
            else:
                is_alone = len(self._bearing[word]) == 1 and Name("", (word,)) in self._usages
                is_alone = is_alone and (member.count > 1 or _places(member)[0] <= usage.places[0])
                is_plain = title in english.RANKS or title in ("mr", "ms")
                fits = is_plain and (
                    is_alone or (share >= 0.5 and (bool(member.gender) or len(bearers) == 1))
                )
            # Where there are both a Charles Musgrove and a Mr Musgrove, each has his own Mrs.
            husbands = [Name("", member.usages[0].name.words), Name("mr", (word,))]
            if self._is_a_wife_by_her_husbands_name(member.usages[0].name):
                fits = fits and not all(name in self._usages for name in husbands)
            if is_apart and fits:
                likely[member] = (1 + _nearby(usage, member)) * (_CLEARLY_MORE if has_title else 1)
        ranked = sorted(likely, key=lambda member: -likely[member])
        is_clear = not ranked[1:] or likely[ranked[0]] >= _CLEARLY_MORE * likely[ranked[1]]
        return ranked[:1] if is_clear else []

    def _with_surname(self, usage: NameUsage) -> list[Member]:
        """A surname alone is a man's, unless its pronouns say otherwise."""
        (word,), uses = usage.name.words, usage.uses
        family = [
            m for m in self._bearing[word] if any(word in u.name.words[-1:] for u in m.usages)
        ]
        if len(family) > 1 and uses["speaks"] + uses["acts"] + uses["addressed"] < 2:
            return family
        bearers = [member for member in family if self._agree(usage, member)]
        bearers = [member for member in bearers if member.gender != "female"] or bearers
        bearers.sort(key=lambda member: -member.count)
        leads = usage.count > 2 * sum(member.count for member in bearers)
        is_clear = len(bearers) > 1 and bearers[0].count >= _CLEARLY_MORE * bearers[1].count
        return bearers[:1] if is_clear or leads else bearers

    def _title_alone(self, usage: NameUsage) -> None:
        """Such as "the Admiral". It is a name of its own only for one who has no other."""
        title = usage.name.title
        if title in english.COURTESY.values() or title == "sir":
            return
        holders = sorted((m for m in self.members if title in _titles(m)), key=lambda m: -m.count)
        if holders and title not in self._vocabulary.kin_titles:
            is_clear = not holders[1:] or holders[0].count >= _CLEARLY_MORE * holders[1].count
            self._give(usage, holders[:1] if is_clear else holders)
        elif usage.uses["speaks"] > 1:
            self._give(usage, [self._new(PERSON)])


def new_id(name: str) -> str:
    return str(uuid5(_NEW_ENTITIES, fold(name)))


def _evidence(usage: NameUsage) -> Counter[str]:
    """For each type, how much the way a name is used speaks for it."""
    uses, (title, words) = usage.uses, usage.name
    person = 3 * uses["speaks"] + uses["addressed"] + uses["acts"] + uses["male"] + uses["female"]
    person += uses["owns"] + 3 * usage.count * bool(title)
    head = words[words.index("of") - 1] if "of" in words else words[-1] if words else ""
    is_named = len(words) > 1 and not title
    is_house = words[:2] == ("house", "of") or (words[:1] == ("house",) and is_named)
    is_faction = is_house or (is_named and head in english.FACTION_NOUNS)
    is_place = is_named and not is_house and not english.PLACE_NOUNS.isdisjoint((head, words[0]))
    place = 2 * uses["in"] + uses["to"] // 3 if uses["in"] else 0
    return Counter(
        {
            PERSON: person,
            PLACE: place + 3 * usage.count * is_place,
            FACTION: 4 * usage.count * is_faction,
        }
    )


def _type(usage: NameUsage) -> str | None:
    uses, (title, words) = usage.uses, usage.name
    if title:
        return PERSON
    type, evidence = _evidence(usage).most_common(1)[0]
    is_common = 2 * uses["the"] > usage.count
    if not evidence:
        return PERSON if len(words) == 2 and usage.count > 1 and not uses["the"] else None
    if type == PERSON and (is_common or evidence < min(5, usage.count / 5)) and not uses["speaks"]:
        return None
    if type == PLACE and len(words) == 1 and (is_common or evidence < usage.count / 3):
        return None
    return type


def _may_be_a_person(usage: NameUsage) -> bool:
    """Though it is once or twice used as a place is: "her faith in Prissy Andrews"."""
    is_seldom = usage.uses["in"] <= max(1, usage.count / 5)
    return is_seldom and english.PLACE_NOUNS.isdisjoint(usage.name.words)


def _titles(member: Member) -> set[str]:
    return {usage.name.title for usage in member.usages} - {""}


def _has_another_title(member: Member, title: str) -> bool:
    """Mrs. is not Miss, Sir is not Mr., and a king is not a prince. An inspector may be Mr."""
    ordinary = {"mr", "mrs", "miss", "ms"}
    rivals = _titles(member) - {title}
    if title in _titles(member):
        return False
    if title in english.RANKS or title in ("aunt", "uncle", "cousin"):
        return not rivals <= ordinary or (title in english.RANKS and "mrs" in rivals)
    return bool(rivals - (set() if title == "mrs" else english.RANKS) - {"aunt", "uncle", "cousin"})


def _places(member: Member) -> list[int]:
    return sorted(place for usage in member.usages for place in usage.places)


def _near(places: Sequence[int], others: Sequence[int]) -> int:
    """How many of some places have one of the others nearby."""
    return sum(
        bisect_left(others, place - _NEARBY) < bisect_left(others, place + _NEARBY + 1)
        for place in places
    )


def _nearby(usage: NameUsage, member: Member) -> int:
    return _near(usage.places, _places(member))


def _share_near(member: Member, usage: NameUsage) -> float:
    return _near(_places(member), usage.places) / member.count


def _together(usage: NameUsage, member: Member) -> int:
    """One person is seldom given two names in one sentence."""
    return len(set(usage.places).intersection(_places(member)))
