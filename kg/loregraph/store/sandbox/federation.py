"""Keeping SERVICE, which makes network calls, out of queries.

No pattern can tell the keyword from the same word in a name or a string as surely as the parser
does. So the word is misspelt everywhere in a copy of the query: names and strings survive that,
the keyword does not, and a query runs only if its copy parses.
"""

import re

from loregraph.errors import BadQuery

NO_SERVICE = (
    "SERVICE is not allowed: a query reads this world alone and makes no network calls. "
    "Query the other endpoint yourself, and pass its results in with VALUES."
)


def without_service(query: str) -> str:
    """The query with every "service" misspelt, and each character still in its place."""
    # Were the misspelling already in use, the copy could read the keyword as a declared prefix.
    for letter in "qxzjkwyfghbdlmnptu":
        if not _spellings(f"ser{letter}ice").search(query):
            break
    else:
        raise BadQuery(NO_SERVICE)

    def misspell(word: re.Match[str]) -> str:
        letters = list(word.groups())
        letters[3] = _written_like(letters[3], letter)
        return "".join(letters)

    return _spellings("service").sub(misspell, query)


def _spellings(word: str) -> re.Pattern[str]:
    """The word in any case, each letter plain or as a codepoint escape, one group for each."""
    groups = [rf"({c}|\\u(?:0000)?00(?:{ord(c):x}|{ord(c.upper()):x}))" for c in word]
    return re.compile("".join(groups), re.IGNORECASE)


def _written_like(model: str, letter: str) -> str:
    if len(model) == 1:
        return letter.upper() if model.isupper() else letter
    plain = _written_like(chr(int(model[-2:], 16)), letter)
    return f"{model[:-2]}{ord(plain):x}"
