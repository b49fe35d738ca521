"""What follows from the claims that one reader knows, and how two entities are related."""

from collections.abc import Iterable, Mapping, Sequence

from loregraph.errors import TooLarge
from loregraph.ledger.index_view import IndexView
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page, Value
from loregraph.lore.ontology import Ontology
from loregraph.lore.sentences import circumstances, sentence
from loregraph.lore.statements import bound
from loregraph.retrieval.cards import Audience, DerivedStatement, Relationship
from loregraph.retrieval.retrieval import Retrieval
from loregraph.retrieval.visibility import Reader, card
from loregraph.rules import kinship
from loregraph.rules.derivation import Derivation, Derived

_MOST_PREMISES = 200_000
_MOST_QUOTED = 12


class Relations:
    """Each method takes a reader as retrieval does. With no `at`, all times are read."""

    def __init__(self, ledger: Ledger, retrieval: Retrieval) -> None:
        self._ledger, self._retrieval = ledger, retrieval

    def derived(
        self,
        entity_id: str,
        *,
        predicate: str | None = None,
        at: str | None = None,
        context: str | None = None,
        audience: Audience = "author",
        as_entity_id: str | None = None,
        up_to: str | None = None,
        skip: int = 0,
        limit: int | None = None,
    ) -> Page[DerivedStatement]:
        """The ties that have this entity as their subject, stated or not, shortest proofs first."""
        reader = self._retrieval.reader(audience, as_entity_id, at, context, up_to)
        subject, rulebook = reader.entity(entity_id).id, self._ledger.rulebook
        derivation = Derivation(IndexView(self._ledger), reader.taken_as_true)
        if predicate:
            name = rulebook.ontology.named_by(predicate)
            found = kinship.worded_as(derivation, predicate, derivation.forward(name, [subject]))
        else:
            stated = derivation.links.around([subject])[subject]
            names = {r.predicate.name for c in stated for r in rulebook.readings(c.predicate, True)}
            found = derivation.about(subject, sorted(names | rulebook.derivable))
        found.sort(key=lambda derived: derived.length)
        return Page(self.statements(found[skip:][:limit], reader), len(found))

    def between(
        self,
        entity_id: str,
        other_id: str,
        *,
        at: str | None = None,
        context: str | None = None,
        audience: Audience = "author",
        as_entity_id: str | None = None,
        up_to: str | None = None,
    ) -> Relationship:
        """What the one is to the other as kin, or else the shortest chain of any ties."""
        reader = self._retrieval.reader(audience, as_entity_id, at, context, up_to)
        ledger, one, other = self._ledger, reader.entity(entity_id), reader.entity(other_id)
        if one.id == other.id:
            return Relationship(text="", claim_ids=())
        if ties := kinship.ties_between(ledger, reader.taken_as_true, one.id, other.id):
            claims = list({claim.id: claim for tie in ties for claim in tie.premises}.values())
            nouns = " and ".join(self._qualified(tie.noun, tie.premises) for tie in ties)
            text = f"{one.canonical_name} is {other.canonical_name}'s {nouns}"
        else:
            claims = kinship.shortest_chain(ledger, reader.taken_as_true, one.id, other.id)
            quoted = claims[:_MOST_QUOTED]
            entities = {id: reader.as_seen(e) for id, e in ledger.entities_in(quoted).items()}
            ontology = ledger.rulebook.ontology
            said = [self._qualified(sentence(c, entities, ontology), [c]) for c in quoted]
            rest = len(claims) - len(quoted)
            text = "; ".join([*said, *[f"and {rest:,} more"] * bool(rest)])
        return card(Relationship, reader.level, {}, text=text, claim_ids=[c.id for c in claims])

    def statements(self, found: Sequence[Derived], reader: Reader) -> list[DerivedStatement]:
        """Some of what has been derived for this reader, in words."""
        if sum(derived.length for derived in found) > _MOST_PREMISES:
            raise TooLarge(
                f"These {len(found):,} statements have over {_MOST_PREMISES:,} premises among "
                "them. Ask for one predicate, or for fewer at a time with skip and limit."
            )
        ledger = self._ledger
        stored = ledger.get(Entity, {id for d in found for id in (d.subject, d.object)})
        entities = {id: reader.as_seen(entity) for id, entity in stored.items()}
        worded = {d.object for d in found if any(gender for gender, _ in d.predicate.nouns)}
        genders = kinship.genders(ledger, reader.taken_as_true, worded)
        statements = []
        for derived in found:
            premises, noun = derived.premises, derived.predicate.noun(genders.get(derived.object))
            bounds = self._bounds(premises)
            statements.append(
                card(
                    DerivedStatement,
                    reader.level,
                    vars(bounds),
                    subject_entity_id=derived.subject,
                    predicate=derived.predicate.name,
                    object_entity_id=derived.object,
                    text=_text(derived, noun, entities, ledger.rulebook.ontology),
                    noun=noun or None,
                    premise_ids=[claim.id for claim in premises],
                )
            )
        return statements

    def _bounds(self, premises: Iterable[ClaimRecord]) -> "_Bounds":
        """When and where all of some claims hold, as their author typed it."""

        def day(text: str) -> int:
            return bound(text, self._ledger.rulebook) or 0

        dated = [c for c in premises if c.valid_from or c.valid_until or c.context]
        return _Bounds(
            valid_from=max((c.valid_from for c in dated if c.valid_from), key=day, default=None),
            valid_until=min((c.valid_until for c in dated if c.valid_until), key=day, default=None),
            context=next((c.context for c in dated if c.context), None),
        )

    def _qualified(self, text: str, premises: Iterable[ClaimRecord]) -> str:
        when = circumstances(self._bounds(premises))
        return f"{text} ({when})" if when else text


class _Bounds(Value):
    valid_from: str | None
    valid_until: str | None
    context: str | None


def _text(derived: Derived, noun: str, entities: Mapping[str, Entity], ontology: Ontology) -> str:
    subject, other = (entities[id].canonical_name for id in (derived.subject, derived.object))
    if noun:
        return f"{other} is {subject}'s {noun}"
    predicate = ontology.predicate(derived.predicate.name)
    verb = predicate.reads or predicate.label or predicate.name.replace("_", " ")
    return f"{subject} {verb} {other}"
