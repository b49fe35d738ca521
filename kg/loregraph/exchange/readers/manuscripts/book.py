"""A manuscript as any format gives it: paragraphs, some of them headings."""

from dataclasses import dataclass, field

from loregraph.exchange.readers.source import Source
from loregraph.exchange.rows import Remark
from loregraph.lore.files import Paragraph, Unit

SCENE_BREAK = "* * *"

_INVISIBLE = dict.fromkeys([*range(0x09), 0x0B, 0x0C, *range(0x0E, 0x20), 0xAD, 0x200B, 0xFEFF])


def is_visible(character: str) -> bool:
    return not character.isspace() and ord(character) not in _INVISIBLE


@dataclass
class Book:
    paragraphs: list[Paragraph] = field(default_factory=list)
    unit: Unit = "paragraph"
    outlined: bool = False
    """Its headings are known to be its parts (level 1) and chapters (2), and no other line is."""
    remarks: list[Remark] = field(default_factory=list)

    def add(
        self,
        text: str,
        number: int | None = None,
        level: int = 0,
        prominent: bool = False,
        contents: bool = False,
    ) -> None:
        """Add a paragraph, unless it is blank."""
        lines = (line.strip() for line in text.translate(_INVISIBLE).splitlines())
        if text := "\n".join(lines).strip():
            number = number or len(self.paragraphs) + 1
            self.paragraphs.append(Paragraph(text, number, level, prominent, contents))

    def left_out(self, source: Source, count: int, noun: str) -> None:
        if count:
            things = f"1 {noun} is" if count == 1 else f"{count:,} {noun}s are"
            self.remarks.append(source.skipped("", f"{things} left out."))
