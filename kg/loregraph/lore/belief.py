"""What a character, or a faction, holds to be so."""

from loregraph.lore.model import Id, Removable, Value, When


class BeliefDraft(Value):
    claim_id: Id
    believes: bool = True
    """False records that they do not believe it, whatever their faction or everyone else does."""
    learned_at: When | None = None


class Belief(BeliefDraft, Removable):
    entity_id: Id
