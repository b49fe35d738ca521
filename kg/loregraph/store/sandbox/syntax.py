"""The text of a user's query: explaining a syntax error, and refusing SERVICE.

Oxigraph reports the furthest place its parser looked, and it looks a whole keyword ahead, often
into the next line. Parsed again with wide gaps between the tokens, the query fails in the token
at fault or in the gap after it.
"""

import re

from loregraph.errors import BadQuery
from loregraph.store.terms import PREFIXES

READ_ONLY = (
    "SPARQL is read-only here, so that every change passes the world's rules. To change a world, "
    "use POST, PATCH or DELETE under /worlds/{world_id}/claims, /entities or /documents, "
    "or POST /worlds/{world_id}/import."
)

_GAP = " " * 24
# These patterns run in the parent, with no deadline: each must take time linear in the query.
_TOKEN = re.compile(
    "|".join(
        [
            r"#[^\r\n]*",
            r'"""(?:\\.|[^\\])*?(?:"""|\\?\Z)',
            r"'''(?:\\.|[^\\])*?(?:'''|\\?\Z)",
            r'"(?:\\.|[^"\\\r\n])*"?',
            r"'(?:\\.|[^'\\\r\n])*'?",
            # What looks like an IRI may be `<2&&3>=`, and a gap must not split its `>=`.
            r"<[^<>\"{}|^`\x00-\x20]*>=?",
            r"<<\(|\)>>|\{\||\|\}|<<|<=|&&|\|\||\^\^",
            r"[/|^]?(?:\\.|[^ \t\r\n{}()\[\],;#\"'</|^])+",
            r"[^ \t\r\n]",
        ]
    ),
    re.DOTALL,
)
_PLACE = re.compile(r"error at (\d+):(\d+)")
# Among the tokens that the parser expected, it lists broken rules as sentences.
_BROKEN_RULE = re.compile(r"(?:expected|one of|,) ([A-Z][A-Za-z]+(?: [A-Za-z*]+){3,})")
_DECLARED = re.compile(r"PREFIX\s*+([\w.-]{0,100}):", re.IGNORECASE)
_UPDATES = {"INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "CREATE", "DROP", "COPY", "MOVE", "ADD"}


def tokens(query: str) -> list[re.Match[str]]:
    """Its approximate tokens, without comments. A path's operator stays joined to the next name."""
    return [token for token in _TOKEN.finditer(query) if not token[0].startswith("#")]


def spread(query: str) -> str:
    """The query with a gap after each token."""
    return _TOKEN.sub(lambda token: token[0] + _GAP, query)


def explain(query: str, error: str, spread_error: str | None) -> str:
    """A message from the parser's errors about the query and about its `spread` copy."""
    found = tokens(query)
    if not found:
        return "The query is empty. Send a SELECT, ASK, CONSTRUCT or DESCRIBE query."
    if _form(found) in _UPDATES:
        return READ_ONLY

    failing = _failing_token(query, spread_error or "")
    offset = failing.start() if failing else found[-1].end()
    line = query.count("\n", 0, offset) + 1
    column = offset - query.rfind("\n", 0, offset)
    cause = _cause(query, failing[0] if failing else "", error)
    return f"The query is not valid at line {line}, column {column}. {cause}"


def _form(tokens: list[re.Match[str]]) -> str:
    """The first word after the PREFIX and BASE lines."""
    words = (token[0].upper() for token in tokens if token[0].isalpha())
    return next((word for word in words if word not in ("PREFIX", "BASE", "VERSION")), "")


def _failing_token(query: str, spread_error: str) -> re.Match[str] | None:
    """The token in which the parser gave up, or None if that was at the end."""
    place = _PLACE.match(spread_error)
    if place is None:
        return None
    spread_query = spread(query)
    lines_before = spread_query.split("\n")[: int(place[1]) - 1]
    offset = sum(len(line) + 1 for line in lines_before) + int(place[2]) - 1
    if offset >= len(spread_query):
        return None
    failing = None
    for gaps, token in enumerate(_TOKEN.finditer(query)):
        if token.start() + gaps * len(_GAP) > offset:
            break
        failing = token
    return failing


def _cause(query: str, failing: str, error: str) -> str:
    if re.search(r"(?i)(?:^|[\d.]|true|false)service(?:silent)?(?:$|[?$])", failing):
        return NO_SERVICE
    if rule := _BROKEN_RULE.search(error):
        return f"{rule[1]}. Check the variables in SELECT, GROUP BY and BIND."
    if not failing:
        return "It ends too soon. Check that every bracket and quotation mark is closed."
    if failing[0] in "\"'" and not failing[1:].endswith(failing[0]):
        return "The string that starts there is not closed on its line. Add the closing quote."
    name = re.match(r"[/|^]?([^\W\d][\w.-]*|):", failing)
    if name and name[1] not in {*PREFIXES, *_DECLARED.findall(query)}:
        known = ", ".join(f"{prefix}:" for prefix in PREFIXES)
        return f"The prefix {name[1]}: is unknown. Add a PREFIX line, or use one of {known}."
    return f"“{failing[:40]}” is not expected there. Check it and what comes just before it."


# Refusing SERVICE, which makes network calls.
#
# No pattern can tell the keyword from the same word in a name or a string as surely as the parser
# does. So the word is misspelt everywhere in a copy of the query: names and strings survive that,
# the keyword does not, and a query runs only if its copy parses.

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
