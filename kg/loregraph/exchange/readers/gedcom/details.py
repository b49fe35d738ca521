"""What a record says beyond its claims, in words, so that none of it is lost."""

from collections.abc import Collection, Iterator, Mapping

from loregraph.exchange.readers.gedcom.records import Node

Records = Mapping[str, Node]

NOTE_TAGS = ("NOTE", "SNOTE")
PRIVATE = ("confidential", "privacy")

_BOOKKEEPING = frozenset(["CHAN", "CREA", "OBJE", "RESN", "RIN", "SUBM", "UID", "_UID", "_UPD"])
_LABELS = {
    **{"ADOP": "Adopted", "ANUL": "Annulled", "ASSO": "Associate", "BAPM": "Baptised"},
    **{"BIRT": "Born", "BURI": "Buried", "CAUS": "Cause", "CHR": "Christened", "CREM": "Cremated"},
    **{"DEAT": "Died", "DIV": "Divorced", "DSCR": "Description", "EDUC": "Education"},
    **{"EMIG": "Emigrated", "ENGA": "Engaged", "EVEN": "Event", "IMMI": "Immigrated"},
    **{"MARR": "Married", "NATI": "Nationality", "OCCU": "Occupation", "PROP": "Property"},
    **{"REFN": "Reference", "RELI": "Religion", "RESI": "Residence", "SOUR": "Source"},
    **{"SNOTE": "Note"},
}
_UNLABELLED = ("DATE", "PLAC", "TYPE", "PHRASE")


def is_private(node: Node) -> bool:
    return any(word in node.text("RESN").lower() for word in PRIVATE)


def describe(node: Node, records: Records, leaving: Collection[str] = ()) -> list[str]:
    """A line for each of the node's children, such as `Buried: 1901; Frogmore`."""
    lines = (_line(child, records) for child in node.children if child.tag not in leaving)
    return [line for line in lines if line]


def value_of(node: Node, records: Records) -> str:
    """A node's own text, or what stands for the record that it points at."""
    if node.pointer is None:
        is_note = node.tag in (*NOTE_TAGS, "TEXT")
        return node.value.replace("@@", "@").strip() if is_note else node.words
    record = records.get(node.pointer)
    return label_of(record) if record else ""


def label_of(record: Node) -> str:
    """A person's name, a source's title, or a note's text."""
    name = " ".join(record.text("NAME").replace("/", " ").split())
    return name or record.text("TITL", "ABBR") or record.value.replace("@@", "@").strip()


def _line(node: Node, records: Records) -> str:
    if node.tag in _BOOKKEEPING or is_private(node):
        return ""
    text = "; ".join(filter(None, _parts(node, records)))
    if not text or node.tag in _UNLABELLED:
        return text
    return f"{_LABELS.get(node.tag, node.tag.strip('_').capitalize())}: {text}"


def _parts(node: Node, records: Records) -> Iterator[str]:
    value = value_of(node, records)
    yield {"Y": "yes", "N": "no"}.get(value, value)
    yield from describe(node, records)
