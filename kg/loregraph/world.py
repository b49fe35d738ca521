"""One world: the door to everything in it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from loregraph.canon.action_log import History
from loregraph.canon.calendars import (
    CalendarChange,
    UnreadableDate,
    all_unread_dates,
    change_calendar,
)
from loregraph.canon.claims import Claims
from loregraph.canon.conflicts import Conflicts
from loregraph.canon.documents import Documents
from loregraph.canon.entities import Entities
from loregraph.canon.links import Links
from loregraph.canon.ontologies import WorldOntology, WorldShapes
from loregraph.canon.snippets import Snippets
from loregraph.canon.worlds import audit_world, stored_worlds
from loregraph.chat import Chat
from loregraph.errors import LoreError, Unavailable
from loregraph.exchange.files import Files
from loregraph.generation.prompts import Prompts
from loregraph.ledger.ledger import Ledger
from loregraph.lore.calendar import Calendar
from loregraph.lore.claim import OnConflict
from loregraph.lore.conflict import Audit
from loregraph.lore.names import text_key
from loregraph.lore.world import CALENDAR_ID, Activity, CalendarRecord, WorldInfo
from loregraph.reading.book import Book
from loregraph.reading.parser import Parser
from loregraph.reading.proposals import Proposals
from loregraph.reading.prose import Prose
from loregraph.reading.prose.checking import Editor
from loregraph.retrieval.beliefs import Beliefs
from loregraph.retrieval.confinement import CONFINEMENT
from loregraph.retrieval.embeddings import Embedder
from loregraph.retrieval.policies import Policies
from loregraph.retrieval.relations import Relations
from loregraph.retrieval.retrieval import Retrieval
from loregraph.retrieval.secret_names import SecretMatcher, wording_warnings
from loregraph.rules.querying import expanded
from loregraph.sparql import Sparql
from loregraph.store.terms import THING
from loregraph.views import Views


class World:
    """Get one from a `Library`. It is safe to use from several threads."""

    def __init__(
        self,
        ledger: Ledger,
        secret_names: Callable[[], SecretMatcher],
        embedder: Callable[[], Embedder],
        chat: Chat,
        parser: Parser,
    ) -> None:
        self._ledger = ledger
        self.sparql = Sparql(
            ledger.store.run_confined, THING + ledger.info.id, partial(expanded, ledger)
        )
        self.policies = Policies(ledger, self.sparql)
        self.retrieval = Retrieval(ledger, self.policies, embedder, secret_names)
        self.relations = Relations(ledger, self.retrieval)
        self.entities = Entities(ledger)
        self.documents = Documents(ledger)
        self.snippets = Snippets(ledger)
        self.claims = Claims(ledger, self.retrieval.name_warnings)
        self.conflicts = Conflicts(ledger)
        self.links = Links(ledger)
        self.history = History(ledger, self._may_be_named)
        self.ontology = WorldOntology(
            ledger, lambda old, new: wording_warnings(ledger, secret_names(), old, new)
        )
        self.shapes = WorldShapes(ledger)
        self.beliefs = Beliefs(ledger)
        self.prose = Prose(ledger, chat, Editor(ledger, self.retrieval, parser))
        self.book = Book(ledger, self.retrieval)
        self.proposals = Proposals(ledger, chat, parser)
        self.prompts = Prompts(ledger, self.retrieval, self.prose, chat)
        self.files = Files(ledger, self.retrieval, secret_names)
        self.views = Views(ledger, self.relations)

    @property
    def id(self) -> str:
        return self._ledger.info.id

    @property
    def info(self) -> WorldInfo:
        return self._ledger.info

    @property
    def activity(self) -> Activity | None:
        """How far the long piece of work in hand has come, if there is one."""
        return self._ledger.activity

    @property
    def calendar(self) -> Calendar:
        return self._ledger.rulebook.calendar

    @property
    def calendar_etag(self) -> str:
        """Read it before the calendar, so that it is never the newer of the two."""
        return self._ledger.one(CalendarRecord, CALENDAR_ID).etag

    def set_calendar(
        self,
        calendar: Calendar,
        *,
        on_conflict: OnConflict = "reject",
        dry_run: bool = False,
        if_match: str | None = None,
    ) -> CalendarChange:
        """Adopt a calendar, and read every stored date by it."""
        return change_calendar(self._ledger, calendar, on_conflict, dry_run, if_match)

    def unread_dates(self) -> list[UnreadableDate]:
        """The dates in canon, in beliefs and in the settings that the calendar cannot read."""
        return all_unread_dates(self._ledger)

    def audit(self, *, open_conflicts: bool = False) -> Audit:
        """Check the whole of canon against the rules."""
        return audit_world(self._ledger, open_conflicts)

    def _may_be_named(self, name: str) -> bool:
        # A caller who is confined to this world may not learn which names the others have.
        others = (info for info in stored_worlds(self._ledger.store) if info.id != self.id)
        return not CONFINEMENT.get().world_id and all(
            text_key(info.name) != text_key(name) for info in others
        )


@contextmanager
def in_use(world: World, whole: bool) -> Iterator[None]:
    """Report work that the world's deletion or restoring overtakes as that, however it fails.

    With `whole`, an answer that was reached meanwhile is refused too, as part may be missing.
    """
    ledger = world._ledger
    try:
        yield
    except Exception as error:
        ledger.check_exists()
        if ledger.in_doubt and not isinstance(error, LoreError):
            raise Unavailable("This world is being opened afresh. Try again shortly.") from error
        raise
    if whole:
        ledger.check_exists()
