"""The kinds of record, and how one is written as the text that the ledger keeps."""

from loregraph.lore.action import ActionRecord
from loregraph.lore.analysis import Analysis, Dismissal, Mismatch
from loregraph.lore.belief import Belief
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import DocumentRecord, Manuscript, Mention, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.files import ImportedFile
from loregraph.lore.model import Record
from loregraph.lore.policy import PolicyRecord
from loregraph.lore.proposal import ProposalRecord, ReadingMark
from loregraph.lore.world import CalendarRecord, OntologyRecord, ShapesRecord, WorldInfo

# These names are stored, and are also the records' classes in the lg: namespace.
KINDS: dict[str, type[Record]] = {
    "World": WorldInfo,
    "Calendar": CalendarRecord,
    "Ontology": OntologyRecord,
    "Shapes": ShapesRecord,
    "Entity": Entity,
    "Document": DocumentRecord,
    "Manuscript": Manuscript,
    "Snippet": Snippet,
    "Mention": Mention,
    "Claim": ClaimRecord,
    "Conflict": ConflictRecord,
    "Belief": Belief,
    "Analysis": Analysis,
    "Dismissal": Dismissal,
    "Mismatch": Mismatch,
    "ImportedFile": ImportedFile,
    "Action": ActionRecord,
    "Proposal": ProposalRecord,
    "ReadingMark": ReadingMark,
    "Policy": PolicyRecord,
}
KIND_NAMES = {kind: name for name, kind in KINDS.items()}


def encode(record: Record) -> str:
    """A record as JSON with one key, its kind: `{"Claim":{…}}`."""
    return f'{{"{KIND_NAMES[type(record)]}":{record.model_dump_json()}}}'


def decode(text: str) -> Record:
    end = text.index('"', 2)
    return KINDS[text[2:end]].model_validate_json(text[end + 2 : -1])
