"""RDF/XML made safe to parse: entities expanded within bounds, and nothing fetched."""

import re
from html import escape
from typing import NoReturn
from xml.parsers import expat

from loregraph.errors import Invalid
from loregraph.rules.owl.graph import OWL, RDF

_DEEPEST = 500
_MOST_EXPANDED = 50_000_000
_REFERENCE = re.compile(r"&([^#;\s&]+);")
_BUILT_IN = dict.fromkeys(("amp", "lt", "gt", "quot", "apos"), 1)


def expand(xml: str) -> str:
    """The same document with no DOCTYPE, and its elements on the same lines."""
    return _Expansion(xml).run()


class _Expansion:
    def __init__(self, xml: str) -> None:
        self._xml = xml
        self._references = xml.count("&")
        self._lengths = dict(_BUILT_IN)
        self._pieces: list[str] = []
        self._depth, self._line = 0, 1
        self._parser = parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = self._doctype
        parser.EntityDeclHandler = self._entity
        parser.AttlistDeclHandler = lambda *_: self._refuse("it declares default attributes")
        parser.SkippedEntityHandler = lambda name, _: self._refuse(f"{name} is not declared")
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text

    def run(self) -> str:
        try:
            self._parser.Parse(self._xml, True)
        except expat.ExpatError as error:
            place = f"line {error.lineno}, column {error.offset + 1}"
            cause = expat.ErrorString(error.code)
            raise Invalid(f"The file is not valid XML at {place}: {cause}.") from None
        return "".join(self._pieces)

    def _refuse(self, cause: str) -> NoReturn:
        line = self._parser.CurrentLineNumber
        raise Invalid(f"The XML cannot be read at line {line}: {cause}. Save as Turtle instead.")

    def _doctype(self, name: str, system_id: str | None, *_: object) -> None:
        if name.lower() == "html":
            self._refuse("it is a web page, not an ontology")
        if system_id:
            self._refuse("its DOCTYPE is in another file, which is never fetched")

    def _entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None or is_parameter:
            self._refuse(f"{name} is an external or parameter entity, which is never fetched")
        inner = _REFERENCE.findall(value)
        if unknown := set(inner) - self._lengths.keys():
            self._refuse(f"the entity {name} uses {min(unknown)} before that is declared")
        self._lengths[name] = len(value) + sum(self._lengths[other] for other in inner)
        if self._lengths[name] * self._references > _MOST_EXPANDED:
            self._refuse(f"the entity {name} would expand to too much text")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._depth == 0:
            self._check_root(tag, attributes)
        self._depth += 1
        if self._depth > _DEEPEST:
            self._refuse(f"its elements are nested over {_DEEPEST} deep")
        # Line breaks are safe inside a tag, and keep later errors on the author's own lines.
        breaks = max(0, self._parser.CurrentLineNumber - self._line)
        self._line += breaks
        written = "".join(f' {key}="{_attribute(value)}"' for key, value in attributes.items())
        self._pieces.append(f"<{tag}" + "\n" * breaks + f"{written}>")

    def _check_root(self, tag: str, attributes: dict[str, str]) -> None:
        prefix, _, local = tag.rpartition(":")
        root = attributes.get(f"xmlns:{prefix}" if prefix else "xmlns", "") + local
        if root == OWL + "Ontology":
            raise Invalid("The file is in OWL/XML syntax. In Protégé, save as Turtle.")
        if root != RDF + "RDF":
            self._refuse(f"it starts with <{tag}>, where RDF/XML has <rdf:RDF>")

    def _end(self, tag: str) -> None:
        self._depth -= 1
        self._pieces.append(f"</{tag}>")

    def _text(self, text: str) -> None:
        self._line += text.count("\n")
        self._pieces.append(escape(text, quote=False).replace("\r", "&#13;"))


def _attribute(value: str) -> str:
    return re.sub(r"[\t\n\r]", lambda space: f"&#{ord(space[0])};", escape(value))
