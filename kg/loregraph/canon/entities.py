"""A world's entities."""

from loregraph.canon.merging import merge
from loregraph.canon.restoring import restore_entity
from loregraph.canon.roster import Roster
from loregraph.canon.writing import guard, writing
from loregraph.errors import Refused
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import missing
from loregraph.lore.claim import ClaimRecord, OnConflict
from loregraph.lore.document import Mention
from loregraph.lore.entity import Entity, EntityDraft, EntityPatch
from loregraph.lore.model import Found, Page, new_id
from loregraph.store.terms import LG, LORE, PROV, RDF, literal


class Entities:
    def __init__(self, ledger: Ledger, roster: Roster) -> None:
        self._ledger = ledger
        self._roster = roster

    def add(self, draft: EntityDraft) -> Entity:
        with writing(self._ledger) as change:
            _check_key_is_free(change, draft.key)
            return change.create(Entity, **vars(draft), version_id=new_id())

    def get(self, id: str) -> Entity:
        """The entity with this id, or the one that it was merged into."""
        return self._ledger.entity(id)

    def page(self, *, type: str | None = None, skip: int = 0, limit: int = 100) -> Page[Entity]:
        of_type = f"?r a {LORE[self._ledger.rulebook.ontology.class_name(type)]} ." if type else ""
        return self._ledger.page(Entity, f"{of_type} ?r a lg:Entity .", skip, limit)

    def search(
        self, query: str = "", *, type: str | None = None, offset: int = 0, limit: int = 20
    ) -> Found[Entity]:
        """Entities with this text in a name or an alias, whatever its case or accents."""
        ids = self._roster.search(query, type)
        entities = self._ledger.get(Entity, ids[offset : offset + limit])
        return Found(total=len(ids), results=[entities[id] for id in ids[offset : offset + limit]])

    def ids_named(self, query: str, *, type: str | None = None, aliases: bool = True) -> list[str]:
        """The ids of all that `search` would find, in its order."""
        return self._roster.search(query, type, aliases)

    def versions(self, id: str) -> list[Entity]:
        """Every version of an entity, oldest first."""
        id = self.get(id).id
        return [version for version in self._ledger.revisions(Entity, [id])[id] if not version.gone]

    def update(self, id: str, patch: EntityPatch, *, on_conflict: OnConflict = "reject") -> Entity:
        """Make a new version. A type or a name that sets claims at odds meets the gate."""
        with writing(self._ledger) as change:
            old = change.entity(id)
            entity = patch.applied_to(old)
            if entity == old:
                return old
            _check_key_is_free(change, entity.key, entity.id)
            entity = change.put(entity.but(version_id=new_id()))
            guard(change, on_conflict, f"this change to {old.canonical_name} breaks a rule. ")
            return entity

    def delete(self, id: str) -> None:
        """Delete an entity with its mentions and the claims about it. All stay in history."""
        with writing(self._ledger) as change:
            entity = change.entity(id)
            if entity.id != id.lower():
                raise Refused(
                    f"This duplicate has been merged into {entity.canonical_name}, so nothing is "
                    f"left of it to delete. To delete both, delete {entity.id}."
                )
            change.put(entity.but(deleted=True))
            for claim in change.referring(ClaimRecord, PROV.wasAttributedTo, [entity.id]):
                change.put(
                    claim.but(claimed_by_entity_id=None, secret=claim.secret or entity.secret)
                )
            for role in (RDF.subject, RDF.object):
                for claim in change.referring(ClaimRecord, role, [entity.id]):
                    change.put(claim.but(state="deleted"))
            for mention in change.referring(Mention, LG.entity, [entity.id]):
                change.put(mention.but(deleted=True))

    def restore(self, id: str) -> Entity:
        """Bring back a deleted entity and the claims deleted with it, staging any that clash."""
        with writing(self._ledger) as change:
            deleted = change.get(Entity, [id.lower()]).get(id.lower())
            if deleted is None:
                raise missing(Entity, id)
            if deleted.merged_into:
                raise Refused(
                    f"{deleted.canonical_name} was merged into another entity "
                    f"({deleted.merged_into}), not deleted. To part them, add a new entity."
                )
            if not deleted.gone:
                raise Refused(
                    f"{deleted.canonical_name} is not deleted, so there is nothing to restore."
                )
            for key in (deleted.key, *deleted.merged_keys):
                _check_key_is_free(change, key)
            return restore_entity(self._ledger, change, deleted)

    def merge(self, id: str, duplicate_id: str) -> Entity:
        """Fold a duplicate into an entity. A claim that then clashes is staged."""
        with writing(self._ledger) as change:
            return merge(self._ledger, change, change.entity(id), change.entity(duplicate_id))


def _check_key_is_free(change: Change, key: str | None, owner_id: str | None = None) -> None:
    for holder in change.find(Entity, LG.key, [literal(key)]) if key else []:
        if holder.id != owner_id:
            raise Refused(
                f"The key “{key}” already belongs to {holder.canonical_name} ({holder.id}). "
                "Choose another key, or edit that entity."
            )
