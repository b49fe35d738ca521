from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loregraph.errors import Invalid
from loregraph.lore.prose import sentences, split


def passages(text, *sizes):
    return [text[start:end] for start, end in split(text, *sizes)]


def paragraph(word, count):
    return " ".join(f"The {word} number {number} stood." for number in range(count))


@pytest.mark.parametrize("text", ["", " \r\n\t\n"])
def test_blank_text_has_nothing(text):
    assert split(text) == sentences(text) == []


@pytest.mark.parametrize(
    "heading",
    ["## Kib\n", "Kib\n===\n", "OF KIB\n\n", "OF KIB AND\nOF SISH\n\n", "Chapter 2\n", "第二章\n"],
)
def test_a_heading_starts_a_passage(heading):
    assert passages(f"Before.\n\n{heading}After.") == ["Before.", f"{heading}After."]


@pytest.mark.parametrize(
    "text",
    [
        "Before.\n\n```\n# a comment\n\nCONSTANT\n\n```\nAfter.",
        "Before.\n#tag\nAfter.",
        "Before.\n\nRUN!\n\nAfter.",
        "Before.\n\n他在NASA工作。\n\nAfter.",
        "There shall be only\nMANA-YOOD-SUSHAI.\n\nAfter.",
        "# Book\n\n## Chapter\n\nText.",
    ],
)
def test_what_starts_no_passage(text):
    assert passages(text) == [text]


def test_paragraphs_are_preferred_to_sentences_and_sentences_to_words():
    first, second = paragraph("oak", 4), paragraph("elm", 4)
    assert passages(f"{first}\n\n{second}", 10, 30, 0) == [first, second]
    assert passages(f"{first} {second}", 20, 23, 0) == [first, second]
    assert passages("a b c d e", 1, 2, 0) == ["a b", "c d", "e"]


def test_a_heading_stays_with_its_text():
    assert passages("# Kib\n\nOne two three four five.", 1, 5, 0)[0] == "# Kib\n\nOne two three"


def test_overlap_is_whole_sentences():
    found = passages(paragraph("oak", 60), 30, 80, 0.15)
    assert found[0].endswith("The oak number 14 stood. The oak number 15 stood.")
    assert found[1].startswith("The oak number 14 stood.")


def test_the_last_passage_is_no_scrap():
    assert [len(found.split()) for found in passages(paragraph("oak", 17), 30, 80, 0)] == [55, 30]


def test_text_without_spaces_is_cut():
    assert passages("国王死了。" * 10, 5, 10, 0) == ["国王死了。" * 2] * 5
    assert len(split("กษัตริย์" * 1000)) > 1
    assert len(split("x" * 200_000)) > 1


def test_an_edit_leaves_other_sections_alone():
    def book(count):
        return f"# A\n{paragraph('oak', count)}\n# B\n{paragraph('elm', 90)}"

    before, after = ([p for p in passages(book(n), 30, 80) if "elm" in p] for n in (20, 47))
    assert before == after
    assert len(before) > 5


def test_bad_sizes_are_refused():
    with pytest.raises(Invalid, match="at least 1"):
        split("Kib.", 0, 0)


PIECES = [
    *["Kib", "the", ".", "!", "”", "#", "```", "---", "王", "。", "ก", "1.", "-", "OF", "Dr."],
    " ",
    " ",
    "\n",
    "\n\n",
    "\n# ",
    "\x85",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), min_size=10, max_size=80).map("".join),
    st.integers(0, 12),
    st.integers(1, 12),
    st.sampled_from([0, 0.15, 0.5, 1]),
)
def test_invariants(text, smallest, largest, overlap):
    spans = split(text, smallest, largest, overlap)
    found = passages(text, smallest, largest, overlap)
    assert all(piece == piece.strip() and 0 < len(piece.split()) <= largest for piece in found)
    assert all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(spans))
    covered = {place for span in spans for place in range(*span)}
    assert all(place in covered for place, char in enumerate(text) if not char.isspace())
    windows = passages(text.replace("\n", "\r\n"), smallest, largest, overlap)
    assert [piece.replace("\r\n", "\n") for piece in windows] == found
    assert "".join("".join(text[a:b].split()) for a, b in sentences(text)) == "".join(text.split())


@pytest.mark.parametrize(
    "marked",
    [
        "Kib made\nthe beasts. |Sish waited!\n\n|No stop\n\n|Why?",
        "Dr. Ood met J. R. Yug on Mt. Aghrinaun c. 1032. |It cost 3.5 marks, e.g. Kib's.",
        '"Go," he said. |"Now!" she cried. |“Why?” Kib asked. |“Because.” |They left.',
        "He died in 44 B.C. |Then came Aldren I. |He said no. |Nobody knew... or cared.",
        "国王死了。|「真的吗？」|是的！",
        "# The gods. All of them\n|They are:\n|- Kib\n|- Sish\n|1. Mung came.\n|2. Slid",
        "Kib fell.[1] |Sish rose.",
    ],
)
def test_sentences(marked):
    text = marked.replace("|", "")
    assert [text[a:b] for a, b in sentences(text)] == [s.strip() for s in marked.split("|")]


def test_the_gods_of_pegana(real_data):
    text = (real_data / "gods-of-pegana.txt").read_text(encoding="utf-8")
    found = passages(text)
    openings = [passage.splitlines()[0] for passage in found]
    assert sum(line.isupper() for line in openings) == 33
    assert "OF HOW IMBAUN BECAME HIGH PROPHET IN ARADEC OF ALL" in openings
    assert max(len(passage.split()) for passage in found) <= 800
