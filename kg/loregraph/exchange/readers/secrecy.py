"""Which files, folders and tags the user called secret."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from loregraph.lore.names import text_key


class Secrecy:
    """Remembers which patterns matched, since a mistyped one would publish secrets unnoticed."""

    def __init__(self, patterns: Iterable[str]) -> None:
        given = [pattern for pattern in patterns if text_key(pattern) not in ("", "false")]
        self._patterns = ["*" if text_key(pattern) == "true" else pattern for pattern in given]
        self._matched: set[str] = set()

    def covers(self, path: str = "", tags: Iterable[str] = ()) -> bool:
        if not self._patterns:
            return False
        tag_keys = [text_key(tag).lstrip("#") for tag in tags]
        matched = {p for p in self._patterns if _matches(text_key(p), text_key(path), tag_keys)}
        self._matched |= matched
        return bool(matched)

    def unmatched(self) -> list[str]:
        return [pattern for pattern in self._patterns if pattern not in self._matched]


def _matches(pattern: str, path: str, tags: list[str]) -> bool:
    if pattern.startswith("#"):
        return any(f"{tag}/".startswith(f"{pattern[1:]}/") for tag in tags)
    glob = pattern.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
    # The plain test finds a folder such as "[GM]", which as a glob means one letter.
    return bool(path) and (
        f"/{glob}/" in f"/{path}/"
        or any(fnmatchcase(f"/{path}/", f"*/{glob}{ending}/*") for ending in ("", ".md"))
    )
