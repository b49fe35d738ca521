"""A world's entities."""

from loregraph.canon import concurrency, history, undoing
from loregraph.canon.actions import action_of
from loregraph.canon.cascades import check_keys_are_free, delete_entities, merge
from loregraph.canon.concurrency import check_unchanged
from loregraph.canon.names import of_type, search_names
from loregraph.canon.writing import guard, writing
from loregraph.errors import NotFound, Refused
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.action import Action
from loregraph.lore.claim import OnConflict
from loregraph.lore.entity import Entity, EntityDraft, EntityPatch
from loregraph.lore.model import Found, Page, new_id


class Entities:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def add(self, draft: EntityDraft, *, idempotency_key: str | None = None) -> Entity:
        """Add an entity. A retry with the same `idempotency_key` returns the first try's."""
        id = concurrency.record_id(self._ledger, Entity, idempotency_key)
        with writing(self._ledger) as change:
            if made := concurrency.replayed_record(self._ledger, Entity, id, **vars(draft)):
                return made
            entity = change.create(Entity, id, **vars(draft), version_id=new_id())
            check_keys_are_free(change, [entity])
            return entity

    def get(self, id: str) -> Entity:
        """The entity with this id, or the one that it was merged into."""
        return self._ledger.entity(id)

    def page(self, *, type: str | None = None, skip: int = 0, limit: int = 100) -> Page[Entity]:
        ledger = self._ledger
        return ledger.page(Entity, lambda index: of_type(index, ledger, type), skip, limit)

    def search(
        self, query: str = "", *, type: str | None = None, offset: int = 0, limit: int = 20
    ) -> Found[Entity]:
        """Entities with this text in a name or an alias, whatever its case or accents."""
        with self._ledger.index() as index:
            rows = search_names(index, query, of_type(index, self._ledger, type))
            ids = index.ids(rows[offset : offset + limit])
        return Found(total=len(rows), results=self._ledger.in_order(Entity, ids))

    def versions(self, id: str) -> list[Entity]:
        """Every version of an entity, oldest first."""
        id = self.get(id).id
        return [version for version in self._ledger.revisions(Entity, [id])[id] if not version.gone]

    def update(
        self,
        id: str,
        patch: EntityPatch,
        *,
        on_conflict: OnConflict = "reject",
        if_match: str | None = None,
    ) -> Entity:
        """Make a new version. A type or a name that sets claims at odds meets the gate."""
        with writing(self._ledger) as change:
            return _revise(change, change.entity(id), patch, on_conflict, if_match)

    def restore_version(
        self,
        id: str,
        version_id: str,
        *,
        on_conflict: OnConflict = "reject",
        if_match: str | None = None,
    ) -> Entity:
        """Make a new version that says what an earlier one did. A secret entity stays secret."""
        with writing(self._ledger) as change:
            entity = change.entity(id)
            for version in self.versions(entity.id):
                if version.version_id == version_id.lower():
                    fields = {name: getattr(version, name) for name in EntityPatch.model_fields}
                    fields["secret"] = entity.secret or version.secret
                    patch = EntityPatch.model_construct(**fields)
                    return _revise(change, entity, patch, on_conflict, if_match)
        raise NotFound(
            f"Entity version not found: {entity.canonical_name} has none with the id "
            f"{version_id[:40]!r}. List its versions to see which there are."
        )

    def delete(self, id: str, *, dry_run: bool = False, if_match: str | None = None) -> Action:
        """Delete an entity with its mentions and the claims about it. This can be undone."""
        with writing(self._ledger, dry_run) as change:
            entity = change.entity(id)
            if entity.id != id.lower():
                raise Refused(
                    f"This duplicate has been merged into {entity.canonical_name}, so nothing is "
                    f"left of it to delete. To delete both, delete {entity.id}."
                )
            check_unchanged(entity, if_match, entity.canonical_name)
            change.describe("delete_entity", f"Deleted {entity.canonical_name}")
            delete_entities(change, [entity])
        return action_of(change)

    def restore(self, id: str) -> Entity:
        """Undo an entity's deletion. A claim of its that now clashes is staged."""
        with writing(self._ledger) as change:
            deleted = change.get(Entity, [id.lower()]).get(id.lower())
            if deleted and deleted.merged_into:
                raise Refused(
                    f"{deleted.canonical_name} was merged into another entity "
                    f"({deleted.merged_into}), not deleted. To part them, undo the merge."
                )
            undoing.restore(self._ledger, change, Entity, id, "stage")
            return change.entity(id)

    def merge(self, id: str, duplicate_id: str, *, if_match: str | None = None) -> Entity:
        """Fold a duplicate into an entity. A claim that then clashes is staged."""
        with writing(self._ledger) as change:
            kept = change.entity(id)
            check_unchanged(kept, if_match, kept.canonical_name)
            return merge(change, kept, change.entity(duplicate_id))

    def preview_merge(self, id: str, duplicate_id: str) -> Action:
        """What `merge` would change. Nothing is stored."""
        with writing(self._ledger, dry_run=True) as change:
            merge(change, change.entity(id), change.entity(duplicate_id))
        return action_of(change)


def _revise(
    change: Change, old: Entity, patch: EntityPatch, on_conflict: OnConflict, if_match: str | None
) -> Entity:
    check_unchanged(old, if_match, old.canonical_name, patch)
    entity = patch.applied_to(old)
    if entity == old:
        return old
    fields = ", ".join(map(history.field_in_words, history.changed_fields(old, entity)))
    change.describe("edit_entity", f"Edited {old.canonical_name} ({fields})")
    entity = change.put(entity.but(version_id=new_id()))
    check_keys_are_free(change, [entity])
    guard(change, on_conflict, f"this change to {old.canonical_name} breaks a rule. ")
    return entity
