"""What an audit can find that no claim is to blame for."""

from loregraph.lore.model import Id, Value


class Gap(Value):
    """Something that a world's own shape asks of an entity, and that no claim gives."""

    rule: str
    contradiction_reason: str
    entity_id: Id
    claim_id: None = None
    conflicting_claim_ids: tuple[Id, ...] = ()
