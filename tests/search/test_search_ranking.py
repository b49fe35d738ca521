import json
import random

import pytest

from loregraph.errors import Invalid
from loregraph.retrieval.search import Entry, Filter, SearchIndex


def claim(id, text="", **fields):
    return Entry(id=id, kind="claim", text=text, **fields)


def ids(index, *args, **options):
    return [hit.id for hit in index.search("claim", *args, **options)]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("He was drumming.", "Who drums?"),
        ("She slew the wolves.", "What did she slay?"),
        ("Éowyn rode.", "eowyn"),
        ("Eowyn rode.", "E\u0301OWYN"),
        ("Søren of Łódź", "lodz"),
        ("Ὀδυσσεύς sailed.", "οδυσσευσ"),
        ("Пётр правил.", "петр"),
        ("שָׁלוֹם", "שלום"),
        ("राम वन गए।", "राम"),
        ("孙悟空大闹天宫。", "谁是孙悟空？"),
        ("アルドレン王は湖で眠る。", "ｱﾙﾄﾞﾚﾝ"),
        ("세종은 왕이다", "세종"),
        ("MĀNA-YOOD-SUSHĀĪ sleeps.", "Mana-Yood-Sushai’s"),
        ("Al\u00addren \ud800", "Aldren"),
        ("Will went home.", "Where is Will?"),
        ("Will went home.", "will"),
        ("A drum.", 'drum AND (title:"* -\x00 \ud800'),
    ],
)
def test_words_match_however_they_are_written(index_of, text, question):
    index = index_of(claim("hit", text), claim("miss", "What will the other one do? रोम"))
    assert ids(index, question) == ["hit"]


def test_a_name_made_of_stop_words_is_found_but_not_by_every_question(index_of):
    index = index_of(claim("band", names=["The Who"]), claim("skarl", "beats the drum"))
    assert ids(index, "When did The Who play?") == ids(index, "the who") == ["band"]
    assert ids(index, "Who beats the drum?") == ["skarl"]


@pytest.mark.parametrize("question", ["", " ?! ", "unheard"])
def test_a_question_with_no_known_word_finds_nothing(index_of, question):
    assert ids(index_of(claim("a", "drum"), claim("empty")), question) == []


def test_a_name_outweighs_text(index_of):
    index = index_of(claim("text", "Skarl"), claim("name", names=["Skarl"], sequence=1))
    assert ids(index, "Skarl") == ["name", "text"]


def test_words_that_stand_together_rank_first(index_of):
    index = index_of(
        claim("apart", "Red hill. Old oak. Tall dragon.", sequence=1),
        claim("near", "Red hill. Tall dragon. Old oak.", sequence=2),
        claim("pair", "Tall hill. Red dragon. Old oak.", sequence=3),
    )
    assert ids(index, "red dragon") == ["pair", "near", "apart"]


def test_private_text_can_be_left_out(index_of):
    index = index_of(claim("spy", "baker", private="poisoner", private_names=["Nightjar"]))
    for word in ("poisoner", "Nightjar"):
        assert ids(index, word) == ["spy"]
        assert ids(index, word, Filter(private=False)) == []


def test_entries_about_named_entities_and_neighbours_match_without_words(index_of):
    index = index_of(
        claim("crowd", about=["b", "c", "d", "e", "f"], sequence=1),
        claim("own", about=["a"], sequence=2),
        claim("other", about=["z"], sequence=3),
    )
    assert ids(index, "tell", about={"a": 1, **dict.fromkeys("bcdef", 0.25)}) == ["own", "crowd"]


def test_neighbours_come_only_from_admitted_claims(index_of):
    index = index_of(claim("1", about=["a", "b"]), claim("2", about=["a", "c"], labels=["secret"]))
    assert sorted(index.neighbours(["a"])) == ["b", "c"]
    assert index.neighbours(["a"], Filter(excluded=["secret"])) == ["b"]


def test_a_match_beside_an_admitted_match_gains(index_of):
    index = index_of(
        claim("alone", "drum", group="x", span=(100, 200), sequence=1),
        claim("beside", "drum", group="y", span=(100, 200), sequence=2),
        claim("best", "Skarl drum", group="y", span=(0, 98), sequence=3, labels=["secret"]),
    )
    assert ids(index, "Skarl drum") == ["best", "beside", "alone"]
    assert ids(index, "Skarl drum", Filter(excluded=["secret"])) == ["alone", "beside"]


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        (-(2**70), ["always", "until"]),
        (2**62 - 1, ["always", "until"]),
        (2**62, ["always", "from"]),
        (2**70, ["always", "from"]),
    ],
)
def test_intervals_are_half_open(index_of, day, expected):
    index = index_of(
        claim("always", "king"),
        claim("until", "king", end=2**62, sequence=1),
        claim("from", "king", start=2**62, sequence=2),
    )
    assert ids(index, "king", Filter(day=day)) == expected


def test_ties_at_the_cut_go_by_rank_then_sequence_whatever_the_order_of_arrival():
    entries = [
        claim(str(n), "born", rank=n % 3, sequence=n, labels=[f"mod{n % 5}"]) for n in range(3000)
    ]
    random.Random(1).shuffle(entries)
    index = SearchIndex()
    for start in range(0, 3000, 490):
        index.put(entries[start : start + 490])
    assert ids(index, "born") == [str(3 * n) for n in range(12)]
    assert ids(index, "born", Filter(required=["mod0"]), top_k=100) == [
        str(15 * n) for n in range(100)
    ]


def test_bad_numbers_are_refused_and_change_nothing():
    index = SearchIndex()
    with pytest.raises(Invalid, match="rank -1"):
        index.put([claim("good", "drum"), claim("bad", rank=-1)], mark=1)
    assert (ids(index, "drum"), index.mark) == ([], None)
    with pytest.raises(Invalid, match="at least one"):
        ids(index, "drum", top_k=0)


def test_fairy_tales_by_words_alone(real_data):
    def read(name):
        lines = (real_data / f"fairytaleqa-{name}.jsonl").read_text("utf-8").splitlines()
        return [json.loads(line) for line in lines]

    sections = read("sections")
    random.Random(1).shuffle(sections)
    index = SearchIndex()
    index.put(
        claim(f"{s['story']} {s['section']}", s["text"], sequence=n) for n, s in enumerate(sections)
    )
    ranks = []
    for question in read("questions"):
        right = {f"{question['story']} {number}" for number in question["sections"]}
        found = enumerate(ids(index, question["question"]), 1)
        ranks.append(next((1 / rank for rank, id in found if id in right), 0))
    assert sum(map(bool, ranks)) / len(ranks) > 0.92
    assert sum(ranks) / len(ranks) > 0.735
