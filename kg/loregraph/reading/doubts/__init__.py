"""What is worth an editor's look in a book. Each kind of doubt is one small check."""

from collections.abc import Callable, Iterator

from loregraph.reading.doubts import people, scenes, wording
from loregraph.reading.doubts.continuity import Continuity, Scene, Suspicion

Check = Callable[[Continuity, Scene], Iterator[Suspicion]]

CHECKS: dict[str, Check] = {
    "appearance": people.colours,
    "dead_acts": people.dead_acts,
    "kinship": people.kin,
    "age": people.ages,
    "name": wording.names,
    "pronoun": wording.pronouns,
    "gone": scenes.gone,
    "knows_too_soon": scenes.knows_too_soon,
    "elsewhere": scenes.elsewhere,
}
