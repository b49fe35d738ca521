import json
import random

import pytest

from search.corpus import Corpus, Item


def index_of(*items, kind="Claim"):
    return Corpus(items, kind)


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
def test_words_match_however_they_are_written(text, question):
    index = index_of(Item("hit", text), Item("miss", "What will the other one do? रोम"))
    assert index.ids(question) == ["hit"]


def test_a_name_made_of_stop_words_is_found_but_not_by_every_question():
    index = index_of(Item("band", names=["The Who"]), Item("skarl", "beats the drum"))
    assert index.ids("When did The Who play?") == index.ids("the who") == ["band"]
    assert index.ids("Who beats the drum?") == ["skarl"]


@pytest.mark.parametrize("question", ["", " ?! ", "unheard"])
def test_a_question_with_no_known_word_finds_nothing(question):
    assert index_of(Item("a", "drum"), Item("empty")).ids(question) == []


def test_a_name_outweighs_text():
    index = index_of(Item("text", "Skarl"), Item("name", names=["Skarl"], sequence=1))
    assert index.ids("Skarl") == ["name", "text"]


def test_words_that_stand_together_rank_first():
    index = index_of(
        Item("apart", "Red hill. Old oak. Tall dragon.", sequence=1),
        Item("near", "Red hill. Tall dragon. Old oak.", sequence=2),
        Item("pair", "Tall hill. Red dragon. Old oak.", sequence=3),
    )
    assert index.ids("red dragon") == ["pair", "near", "apart"]


def test_private_text_can_be_left_out():
    index = index_of(Item("spy", "baker", private="poisoner", private_names=["Nightjar"]))
    for word in ("poisoner", "Nightjar"):
        assert index.ids(word) == ["spy"]
        assert index.ids(word, private=False) == []


def test_entries_about_named_entities_and_neighbours_match_without_words():
    index = index_of(
        Item("crowd", about=["b", "c", "d", "e", "f"], sequence=1),
        Item("own", about=["a"], sequence=2),
        Item("other", about=["z"], sequence=3),
    )
    assert index.ids("tell", named=["a"], near=list("bcdef")) == ["own", "crowd"]


def test_neighbours_come_only_from_admitted_claims():
    index = index_of(Item("1", about=["a", "b"]), Item("2", about=["a", "c"]))
    assert sorted(index.neighbours(["a"])) == ["b", "c"]
    assert index.neighbours(["a"], without=["2"]) == ["b"]


def test_a_match_beside_an_admitted_match_gains():
    index = index_of(
        Item("alone", "drum", group="x", span=(100, 200), sequence=1),
        Item("beside", "drum", group="y", span=(100, 200), sequence=2),
        Item("best", "Skarl drum", group="y", span=(0, 98), sequence=3),
        kind="Snippet",
    )
    assert index.ids("Skarl drum") == ["best", "beside", "alone"]
    assert index.ids("Skarl drum", without=["best"]) == ["alone", "beside"]


def test_ties_at_the_cut_go_by_rank_then_sequence_whatever_the_order_of_arrival():
    items = [Item(str(n), "born", rank=n % 3, sequence=n) for n in range(5000)]
    random.Random(1).shuffle(items)
    index = Corpus(kind="Claim")
    for start in range(0, 5000, 490):
        index.put(items[start : start + 490])
    assert index.ids("born") == [str(3 * n) for n in range(12)]
    others = [str(n) for n in range(5000) if n % 5]
    assert index.ids("born", without=others, top_k=100) == [str(15 * n) for n in range(100)]


def test_fairy_tales_by_words_alone(real_data):
    def read(name):
        lines = (real_data / f"fairytaleqa-{name}.jsonl").read_text("utf-8").splitlines()
        return [json.loads(line) for line in lines]

    sections = read("sections")
    random.Random(1).shuffle(sections)
    index = Corpus(kind="Claim")
    index.put(
        Item(f"{s['story']} {s['section']}", s["text"], sequence=n) for n, s in enumerate(sections)
    )
    ranks = []
    for question in read("questions"):
        right = {f"{question['story']} {number}" for number in question["sections"]}
        found = enumerate(index.ids(question["question"]), 1)
        ranks.append(next((1 / rank for rank, id in found if id in right), 0))
    assert sum(map(bool, ranks)) / len(ranks) > 0.92
    assert sum(ranks) / len(ranks) > 0.735
