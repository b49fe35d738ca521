"""When two spellings are the same word."""

import unicodedata
from functools import lru_cache


def text_key(text: str) -> str:
    """The form in which names and text objects match: normalised, case folded and trimmed."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(text.lower().split())


@lru_cache(maxsize=4096)
def predicate_key(predicate: str) -> str:
    """A predicate's normal form: `Died In`, `died-in` and `diedIn` are all `died_in`."""
    words, previous = [], ""
    for char in unicodedata.normalize("NFKC", predicate):
        if char.isupper() and (previous.islower() or previous.isdigit()):
            words.append(" ")
        # Marks belong to their word: Devanagari's vowels are not alphanumeric.
        words.append(char if unicodedata.category(char)[0] in "LNM" else " ")
        previous = char
    return text_key("".join(words)).replace(" ", "_") or text_key(predicate)


@lru_cache(maxsize=4096)
def class_key(name: str) -> str:
    """A type's normal form: `noble house` and `NOBLE_HOUSE` are `NobleHouse`."""
    return "".join(word.capitalize() for word in predicate_key(name).split("_"))
