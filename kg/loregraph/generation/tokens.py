"""A count of tokens that errs high, since the reader's tokenizer is not known."""

import re
from math import ceil

from loregraph.retrieval.search.english import STOP_WORDS

# Tokenizers join a word to the space before it.
_PIECE = re.compile(r" ?(?P<word>[A-Z]?[a-z]+)|.", re.DOTALL)
# English needs far fewer, but invented names and Welsh need this many.
_CHARACTERS_PER_TOKEN = 2


def count_tokens(text: str) -> int:
    """One for a common English word, one for two characters of another, one for any other byte.

    No tokenizer needs more than a token for a byte, so for digits, signs and every script but
    the Latin the count is a true bound.
    """
    return sum(map(_cost, _PIECE.finditer(text)))


def _cost(piece: re.Match[str]) -> int:
    word = piece["word"]
    if word is None:
        return len(piece[0].encode())
    return 1 if word.lower() in STOP_WORDS else ceil(len(piece[0]) / _CHARACTERS_PER_TOKEN)
