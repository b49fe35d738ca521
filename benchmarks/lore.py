"""Made-up worlds of any size: dynasties of people with ten claims each, and tales about them."""

import csv
import io
import random
from collections.abc import Iterator

COLUMNS = [
    *("subject_key", "subject", "subject_type", "predicate", "object_key", "object", "object_type"),
    *("truth_status", "valid_from", "belief_prevalence", "secret"),
]
CLAIMS_EACH = 10
GENERATION = 10
DYNASTY = 100
_SYLLABLES = [
    "al",
    "bar",
    "cor",
    "dun",
    "el",
    "fen",
    "gar",
    "hal",
    "is",
    "jor",
    "kel",
    "lun",
    "mor",
]
_SYLLABLES += ["nor", "os", "per", "quin", "ran", "sil", "tor", "ul", "ven", "wyn", "yar", "zel"]
_TRAITS = ["patient", "wry", "watchful", "devout", "restless", "shrewd"]
_TITLES = ["Warden", "Reeve", "Marshal", "Steward", "Herald"]
_DEEDS = ["crossed", "burned", "guarded", "mapped", "besieged", "rebuilt", "cursed", "blessed"]
_THINGS = ["bridge", "harbour", "granary", "tower", "orchard", "shrine", "mill", "library", "gate"]


def name(number: int) -> str:
    """A different name for each number."""
    parts = [_SYLLABLES[number // 25**place % 25] for place in range(4)]
    return "".join(parts).capitalize()


def person(number: int) -> list[str]:
    return [f"P{number}", f"{name(number)} {name(number // DYNASTY + 7)}", "Character"]


def born(number: int) -> int:
    return 1000 + 25 * (number % DYNASTY // GENERATION)


def town(number: int) -> list[str]:
    return [f"T{number}", f"{name(number)}wick", "Settlement"]


def _life(number: int, rng: random.Random) -> Iterator[list[str]]:
    me, year, house = person(number), born(number), number // DYNASTY
    first = number - number % GENERATION

    def row(predicate: str, value: list[str] | str, *rest: str) -> list[str]:
        return [*me, predicate, *(["", value, ""] if isinstance(value, str) else value), *rest]

    yield row("born_in", f"{rng.randint(1, 28)} March {year}")
    yield row("died_in", str(year + rng.randint(40, 80)))
    yield row("birthplace", town(house))
    if number % DYNASTY >= GENERATION:
        yield row("has_father", person(first - rng.randint(1, 5)))
        yield row("has_mother", person(first - rng.randint(6, 10)))
    else:
        yield row("lives_in", town(house))
        yield row("has_title", "Founder")
    yield row("married_to", person(number ^ 1), "", str(year + 20))
    yield row("member_of", [f"H{house}", f"House {name(house + 7)}", "Faction"])
    yield row("has_trait", rng.choice(_TRAITS))
    yield row("has_title", rng.choice(_TITLES), "", "", "", "yes" if number % 20 == 0 else "")
    truth = rng.choice(["CANON_TRUE", "CANON_FALSE", "IN_WORLD_TRUE", "DISPUTED", "UNKNOWN"])
    yield row(rng.choice(_DEEDS), f"the {rng.choice(_THINGS)} of {town(house)[1]}", truth)


def table(first: int, claims: int) -> bytes:
    """A claim table about the people from `first` on, with no contradiction in it."""
    rng, out = random.Random(first), io.StringIO()
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for number in range(first, first + claims // CLAIMS_EACH):
        writer.writerows(_life(number, rng))
    return out.getvalue().encode()


def tales(first: int, snippets: int, people: int) -> bytes:
    """Markdown with a heading for each snippet, and six sentences under it."""
    rng, parts = random.Random(first), []
    for number in range(first, first + snippets):
        hero = rng.randrange(people)
        place = town(hero // DYNASTY)[1]
        sentences = [
            f"{person(hero)[1]} {rng.choice(_DEEDS)} the {rng.choice(_THINGS)} of {place}."
        ]
        sentences += [
            f"In the {rng.choice(_TRAITS)} years the {rng.choice(_TITLES).lower()} "
            f"{rng.choice(_DEEDS)} the old {rng.choice(_THINGS)}."
            for _ in range(5)
        ]
        parts.append(f"## Tale {number}\n\n{' '.join(sentences)}\n")
    return "\n".join(parts).encode()


def question(rng: random.Random, people: int) -> str:
    hero = rng.randrange(people)
    return rng.choice(
        [
            f"Who was the father of {person(hero)[1]}?",
            f"What did {person(hero)[1]} do to the {rng.choice(_THINGS)}?",
            f"Who {rng.choice(_DEEDS)} the {rng.choice(_THINGS)} of {town(hero // DYNASTY)[1]}?",
        ]
    )
