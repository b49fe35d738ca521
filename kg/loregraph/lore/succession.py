"""Where the sentences of a document's old snippets went, when it was edited or cut anew."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from loregraph.lore import prose
from loregraph.lore.document import Snippet
from loregraph.lore.folding import fold

Parts = Sequence[Sequence[str]]
"""For each thing that a claim is about, the words that name it."""

# A Chinese or Japanese character counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
# The share of a sentence's words that another must have to be it, reworded; and to recall it.
_REWORDED, _RECALLED = 0.75, 0.5


class Succession:
    def __init__(self, old: Sequence[Snippet], new: Sequence[Snippet]) -> None:
        self._holders: defaultdict[str, list[Snippet]] = defaultdict(list)
        for snippet in new:
            for sentence in _sentences(snippet):
                self._holders[sentence].append(snippet)
        self._sentences = {snippet.id: _sentences(snippet) for snippet in old}
        known = {sentence for sentences in self._sentences.values() for sentence in sentences}
        newest = max(snippet.created_at for snippet in (*old, *new))
        self._fresh = {
            sentence: set(_WORD.findall(sentence))
            for sentence, holders in self._holders.items()
            if sentence not in known and all(s.created_at == newest for s in holders)
        }
        """The sentences that the edit wrote, with their words."""

    def heir(self, old: Snippet, parts: Parts) -> Snippet | None:
        """The snippet with most of a claim's evidence, if all of it stands or is only reworded."""
        candidates: list[Snippet] = []
        for sentence in self._evidence(old, parts):
            named = [names for names in parts if _names(sentence, names)]
            forms = self._forms(sentence, _REWORDED)
            forms = [form for form in forms if all(_names(form, names) for names in named)]
            if not forms:
                return None
            candidates += self._holders[forms[0]]
        return _most_often(candidates)

    def like(self, old: Snippet, parts: Parts) -> list[Snippet]:
        """Every snippet that holds some of a claim's evidence, or something like it."""
        forms = [form for s in self._evidence(old, parts) for form in self._forms(s, _RECALLED)]
        return [snippet for form in forms for snippet in self._holders[form]]

    def naming(self, old: Snippet, names: Sequence[str]) -> Snippet | None:
        """The snippet in which an old one's mention of something goes on."""
        sentences = [sentence for sentence in self._sentences[old.id] if _names(sentence, names)]
        forms = [form for sentence in sentences for form in self._forms(sentence, _RECALLED)]
        return _most_often(
            [s for form in forms if _names(form, names) for s in self._holders[form]]
        )

    def _evidence(self, old: Snippet, parts: Parts) -> list[str]:
        """The sentences that a claim may rest on: those that name the most of its parts."""
        named = {s: sum(_names(s, names) for names in parts) for s in self._sentences[old.id]}
        most = max(named.values(), default=0)
        return [sentence for sentence, count in named.items() if count == most]

    def _forms(self, sentence: str, least: float) -> list[str]:
        """The sentence if it stands, or the fresh ones with enough of its words, best first."""
        if sentence in self._holders:
            return [sentence]
        words = set(_WORD.findall(sentence))
        shared = {other: len(words & theirs) for other, theirs in self._fresh.items()}
        enough = [other for other, count in shared.items() if count >= max(1, least * len(words))]
        return sorted(enough, key=lambda other: -shared[other])


def _sentences(snippet: Snippet) -> list[str]:
    return [fold(snippet.text[start:end]) for start, end in prose.sentences(snippet.text)]


def _names(sentence: str, names: Sequence[str]) -> bool:
    return any(fold(name) in sentence for name in names if name.strip())


def _most_often(snippets: list[Snippet]) -> Snippet | None:
    counts = Counter(snippet.id for snippet in snippets)
    return max(snippets, key=lambda snippet: counts[snippet.id], default=None)
