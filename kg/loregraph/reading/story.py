"""Chapters read together: their cast, whom each name and pronoun means, and who speaks.

None of this needs the parser, so it is the same on every machine, and quick.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from loregraph.canon.names import all_names, linker_for
from loregraph.ledger.view import View
from loregraph.lore.entity import Entity
from loregraph.lore.linking import Linker
from loregraph.reading.cast import Cast
from loregraph.reading.names import find_names
from loregraph.reading.pronouns import resolve_names, resolve_pronouns
from loregraph.reading.saying import names_in
from loregraph.reading.speakers import attribute, find_narrator
from loregraph.reading.spellings import Spellings
from loregraph.reading.text import Text
from loregraph.reading.vocabulary import Vocabulary
from loregraph.rules import kinship
from loregraph.rules.derivation import canon


class Story:
    """`decided` are entities that the author has shaped, but that are not canon as they stand.
    `earlier` gives the id that each folded name was last proposed under."""

    def __init__(
        self,
        view: View,
        sources: Sequence[str],
        decided: Iterable[Entity] = (),
        earlier: Mapping[str, str] | None = None,
    ) -> None:
        self._view = view
        self.vocabulary = vocabulary = view.rulebook.ontology.compiled(Vocabulary)
        self.texts: list[Text] = []
        named: set[str] = set()
        for done, source in enumerate(sources):
            view.report("Finding names", done, len(sources))
            self.texts.append(text := Text(source))
            links = names_in(linker_for(view), text.plain)
            named.update(id for link in links for id in link.entity_ids)
        known = view.get(Entity, sorted(named)) | {entity.id: entity for entity in decided}
        linker = Linker(
            (e.id, name, name == e.canonical_name) for e in known.values() for name in e.names
        )
        self.usages = usages = find_names(self.texts, linker, vocabulary)
        genders = kinship.genders(view, canon, named)
        self.cast = Cast(usages, vocabulary, known, genders, earlier or {})
        for text in self.texts:
            resolve_names(text, self.cast)
        self.narrators = find_narrator(self.texts)
        for done, (text, narrator) in enumerate(zip(self.texts, self.narrators, strict=True)):
            view.report("Finding speakers", done, len(sources))
            # Pronouns help to tell who speaks, and then the speakers tell more of the pronouns.
            resolve_pronouns(text, vocabulary, narrator)
            attribute(text, vocabulary, narrator)
            resolve_pronouns(text, vocabulary, narrator)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.texts, all_names(self._view))
