"""Finding the names in a book, and what each one's company says of it.

A name is known by its capitals and its use, never by a list, so invented names do as well.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from loregraph.lore.linking import Link, Linker
from loregraph.lore.names import fold
from loregraph.reading import english
from loregraph.reading.saying import names_in
from loregraph.reading.text import Name, Sentence, Text, Token
from loregraph.reading.vocabulary import Vocabulary

_LONGEST = 6
_WITHIN_A_SENTENCE = (",", ";", "'s")
_OWNERS = {"'s", *english.POSSESSIVES}
_KIN_WORD = 3
"""How many pronouns "her brother Piers" is worth, as a sign of his gender."""


@dataclass(eq=False)
class NameUsage:
    """How one name is used throughout the book."""

    name: Name
    spellings: Counter[str] = field(default_factory=Counter)
    places: list[int] = field(default_factory=list)
    """The numbers of the sentences that it stands in, in order."""
    uses: Counter[str] = field(default_factory=Counter)
    """How often it `speaks`, is `addressed`, `acts`, `owns`, follows `in`, `to` or `the`,
    `opens` a sentence, or is followed by a `male` or a `female` pronoun."""
    entity_ids: tuple[str, ...] = ()
    """Those in canon that bear it."""

    @property
    def count(self) -> int:
        return len(self.places)

    @property
    def written(self) -> str:
        return self.spellings.most_common(1)[0][0]


def find_names(
    texts: Sequence[Text], known: Linker, vocabulary: Vocabulary
) -> dict[Name, NameUsage]:
    """Make each name in the texts one token, and return how each is used."""
    finder, usages = _Finder(texts, vocabulary), dict[Name, NameUsage]()
    number = 0
    for text in texts:
        links = names_in(known, text.plain)
        starts = [link.start for link in links]
        for paragraph in text.paragraphs:
            for sentence, following in zip(
                paragraph.sentences, [*paragraph.sentences[1:], None], strict=True
            ):
                number += 1
                here = links[
                    bisect_left(starts, sentence.start) : bisect_left(starts, sentence.end)
                ]
                for place, ids in finder.join(text, sentence, here).items():
                    token = sentence.tokens[place]
                    assert token.name
                    usage = usages.get(token.name) or usages.setdefault(
                        token.name, NameUsage(token.name)
                    )
                    usage.spellings[token.text] += 1
                    usage.places.append(number)
                    usage.uses.update(_uses(sentence, place, following))
                    gender = vocabulary.gender_of(sentence.word(place - 1))
                    if gender and sentence.word(place - 2) in _OWNERS and not sentence.owns(place):
                        usage.uses[gender] += _KIN_WORD
                    usage.entity_ids = usage.entity_ids or ids
    return usages


class _Finder:
    def __init__(self, texts: Sequence[Text], vocabulary: Vocabulary) -> None:
        self._titles = vocabulary.titles
        self._lower, self._capital = Counter[str](), Counter[str]()
        """How often each word is written so, other than at the start of a sentence."""
        for sentence in (s for text in texts for s in text.sentences):
            for place, token in enumerate(sentence.tokens):
                if token.text.islower():
                    self._lower[token.word] += 1
                elif token.text[0].isupper() and not _opens(sentence, place):
                    self._capital[token.word] += 1
        # A word that opens one sentence as a name would is a name wherever it opens another.
        self._capital.update(
            token.word
            for text in texts
            for sentence in text.sentences
            for place, token in enumerate(sentence.tokens)
            if token.text[0].isupper()
            and not (self._lower[token.word] or self._capital[token.word])
            if (place == 0 or _speaks(sentence, place))
            and self._is_part(sentence, place, follows=False)
        )

    def join(
        self, text: Text, sentence: Sentence, links: Sequence[Link]
    ) -> dict[int, tuple[str, ...]]:
        """Join each name's tokens. Returns their places, with the entities that canon calls so."""
        tokens, runs, place = sentence.tokens, dict[int, int](), 0
        while place < len(tokens):
            end = self._end_of_name(sentence, place) if tokens[place].text[0].isupper() else place
            if end > place:
                runs[place] = end
            place = max(end, place + 1)
        linked = _overlay(tokens, runs, links)
        joined: list[Token] = []
        found, place = {}, 0
        while place < len(tokens):
            token, end = tokens[place], runs.get(place, place + 1)
            if place in runs:
                found[len(joined)] = linked.get(place, ())
                token.name, token.end = self._name(tokens[place:end]), tokens[end - 1].end
                token.text = " ".join(text.plain[token.start : token.end].split())
                token.word = token.text.lower()
            joined.append(token)
            place = end
        sentence.tokens = joined
        return found

    def _end_of_name(self, sentence: Sentence, start: int) -> int:
        place = start
        while self._is_title(sentence.at(place)) and place - start < 3:
            place += 1
        titled, first = place > start, place
        while place - first < _LONGEST:
            if self._is_part(sentence, place, follows=place > start):
                place += 1
            elif place > start and (skip := self._joint(sentence, place, place > first)):
                place += skip
            else:
                break
        if place == first:
            # A title alone is a name in "said the Admiral" and "Yes, Mother", but not in "Sir?".
            is_alone = not _opens(sentence, start) or sentence.is_subject(start)
            return place if titled and is_alone and len(sentence.word(start)) > 3 else start
        word = sentence.word(first)
        is_no_name = word.endswith(".") or (
            word.removesuffix("s") in english.NOT_NAMES or word in english.NOT_NAMES
        )
        return (
            start if place == start + 1 and is_no_name and not _speaks(sentence, start) else place
        )

    def _is_title(self, token: Token) -> bool:
        return token.text[:1].isupper() and token.word.rstrip(".") in self._titles

    def _is_part(self, sentence: Sentence, place: int, follows: bool) -> bool:
        token = sentence.at(place)
        word, before = token.word, sentence.at(place - 1)
        if not token.text[:1].isupper() and not word.startswith(("d'", "al-")):
            return False
        if follows and (before.quote is not token.quote or self._is_title(token)):
            # A title that ends a name is a surname, as in "Anne King".
            return before.quote is token.quote and not sentence.at(place + 1).text[:1].isupper()
        if word in english.WEEKDAYS:
            return False
        if word in english.FUNCTION_WORDS and word not in ("will", "may", "young", "don"):
            return False
        if token.text.isupper() and not word.endswith("."):
            return len(word) > 1 and (not self._lower[word] or self._is_mostly_a_name(word))
        if follows or not _opens(sentence, place):
            return True
        if self._is_mostly_a_name(word) or _speaks(sentence, place):
            return word not in english.FUNCTION_WORDS or _speaks(sentence, place)
        # It is never seen within a sentence, so what follows must show that it is a name.
        if self._lower[word] or word.endswith(("ly", "ing")) or word in english.FUNCTION_WORDS:
            return False
        after = sentence.at(place + 1)
        is_surname = after.text.istitle() and after.word not in english.FUNCTION_WORDS
        is_surname = is_surname and not self._is_title(after) and not word.endswith("ed")
        is_surname = is_surname or (
            after.word in english.PARTICLES and sentence.at(place + 2).text.istitle()
        )
        return is_surname or after.word == "'s" or english.looks_like_a_verb(after.word)

    def _is_mostly_a_name(self, word: str) -> bool:
        return self._capital[word] > self._lower[word] / 2

    def _joint(self, sentence: Sentence, place: int, has_words: bool) -> int:
        """How many small words join two parts: "de Bourgh", "Order of the Heron"."""
        word, head = sentence.word(place), sentence.word(place - 1)
        size = int(word in english.PARTICLES)
        if word == "of" and has_words and head in english.PLACE_NOUNS | english.FACTION_NOUNS:
            size = 1 + (sentence.word(place + 1) == "the")
        elif word == "'s" and sentence.word(place + 1) in english.PLACE_NOUNS:
            size = 1
        return size if size and self._is_part(sentence, place + size, follows=True) else 0

    def _name(self, tokens: Sequence[Token]) -> Name:
        words, title = [fold(token.word.rstrip(".")) for token in tokens], ""
        is_place = (
            len(words) > 2 and words[-1] in english.PLACE_NOUNS and words[0] in english.NOBILITY
        )
        while words and words[0] in self._titles and not (is_place or (title and len(words) == 1)):
            title = words.pop(0)
        title = english.COURTESY.get(title) or english.ABBREVIATIONS.get(title, title)
        return Name(title, tuple(word for word in words if word))


def _overlay(
    tokens: Sequence[Token], runs: dict[int, int], links: Sequence[Link]
) -> Mapping[int, tuple[str, ...]]:
    """Put canon's names among those found. One that is only part of a longer name gives way."""
    linked: defaultdict[int, tuple[str, ...]] = defaultdict(tuple)
    starts = [token.start for token in tokens] if links else []
    for link in links:
        first, end = bisect_left(starts, link.start), bisect_left(starts, link.end)
        touched = [start for start, stop in runs.items() if start < end and first < stop]
        if first < end and all(first <= start and runs[start] <= end for start in touched):
            for start in touched:
                del runs[start]
            runs[first], linked[first] = end, link.entity_ids
    return linked


def _opens(sentence: Sentence, place: int) -> bool:
    """Whether any word would have a capital here."""
    before = sentence.word(place - 1)
    return not before[:1].isalnum() and before not in _WITHIN_A_SENTENCE


def _speaks(sentence: Sentence, place: int) -> bool:
    token, before, after = (sentence.at(place + step) for step in (0, -1, 1))
    if token.quote or sentence.owns(place):
        return False
    if token.text.isupper() and place == 0 and (after.quote or after.word == "("):
        return True
    is_inverted = before.word in english.SPEECH_VERBS and not sentence.word(place - 2).isalpha()
    return is_inverted or after.word in english.SPEECH_VERBS - {"began", "returned", "continued"}


def _uses(sentence: Sentence, place: int, following: Sentence | None) -> list[str]:
    token, before = sentence.tokens[place], sentence.word(place - 1)
    has_article = before in english.ARTICLES - {"that"}
    after, owns = sentence.word(place + 1), sentence.owns(place)
    preposition = "" if owns else sentence.word(place - 1 - has_article)
    acts = sentence.is_subject(place) and english.looks_like_a_verb(after)
    found = {
        "speaks": _speaks(sentence, place),
        "addressed": sentence.is_addressed(place),
        "acts": acts and after not in english.BE and preposition not in english.PREPOSITIONS,
        "owns": owns,
        "in": preposition in english.LOCATIVES,
        "to": preposition in english.DIRECTIONS,
        "the": has_article,
        "opens": _opens(sentence, place) and not (token.name and token.name.title),
    }
    uses = [use for use, is_so in found.items() if is_so]
    if sentence.is_subject(place) and before != "and":
        uses += _gender_after(sentence, place, following)
    return uses


def _gender_after(sentence: Sentence, place: int, following: Sentence | None) -> list[str]:
    """That of the next pronoun, unless someone else comes between. An object is someone else."""
    quote = sentence.tokens[place].quote
    ahead = [(sentence, at) for at in range(place + 1, min(place + 30, len(sentence.tokens)))]
    for each, at in [*ahead, *((following, at) for at in (0, 1) if following)]:
        token = each.at(at)
        if token.quote is not quote:
            continue
        if token.word in english.POSSESSIVES and each.word(at - 1) in english.BE:
            break
        if token.word in english.THIRD_PERSON:
            is_object = token.word in ("him", "her") and not each.owns(at)
            return [] if is_object else [english.THIRD_PERSON[token.word]]
        if token.name or token.word in english.PEOPLE:
            break
    return []
