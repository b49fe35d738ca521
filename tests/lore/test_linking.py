import re
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loregraph.lore.linking import Link, Linker
from loregraph.lore.names import fold


def found(names, text):
    linker = Linker((name, name, True) for name in names.split("|"))
    return [text[link.start : link.end] for link in linker.find(text)]


@pytest.mark.parametrize(
    ("names", "marked"),
    [
        ("King Aldren|Aldren", "<KING\r\n  ALDREN> met <Aldren>'s son, not Aldrenson."),
        ("King Al|King", "The <King> Aldren"),
        ("Old King|King Aldren", "Old <King Aldren>"),
        ("King Aldren|Aldren", "Hail the King\n\n<Aldren> came."),
        ("Éowyn|Zoe", "Straße ﬁne <eowyn>, <E\u0301owyn> and <Zoe\u0308>!"),
        ("Strauss|Bjorn|Istanbul", "<Strauß>, <Bjørn>, <İSTANBUL>"),
        ("Kel'Thuzad", "<Kel’Thuzad>’s lair"),
        ("Kel|Don", "Kel’Thuzad, don't! '<Don>' and <Kel>'ll go to <KEL>'S."),
        ("Mana-Yood-Sushai", "<MANA-YOOD-\nSUSHAI>--_none_"),
        ("Kib", "_<Kib>_ [[<Kib>]] <Kib>¹ <Kib>™ <K\u00adib> Kib2 😀<Kib>\ud800"),
        ("Οδυσσεύς|Пётр", "<ΟΔΥΣΣΕΥΣ> и <Петр>"),
        ("刘备|诸葛亮|Kib", "<刘备>\n三顾<诸葛\n亮>和<Kib>的家"),
        ("アル|カイ|ゴンド", "<アル>はアルドレンとガイと<ｺﾞﾝﾄﾞ>へ"),
        ("สมชาย|ก", "วันนี้<สมชาย>ไปกิน"),
        ("세종|지수|Kib", "<세종>은 <지수>에게는 <Kib>이 세종류 지숙 미지수"),
        ("राम", "<राम> ने रामायण"),
        ("محمد", "قال <مُحَمَّد>"),
        ("?|-| ", "Who? - me"),
    ],
)
def test_finds_exactly_what_is_marked(names, marked):
    text, expected = re.sub("[<>]", "", marked), re.findall("<([^>]*)>", marked)
    assert found(names, text) == expected
    decomposed = found(names, unicodedata.normalize("NFD", text))
    assert decomposed == [unicodedata.normalize("NFD", name) for name in expected]


def test_confidence():
    linker = Linker(
        [
            ("will", "Will", True),
            ("will", "WILL", False),
            ("will", "the Lake King", False),
            ("hal", "Henry", False),
            ("henry", "Henry", True),
            ("iron", "iron", True),
        ]
    )
    assert linker.find("Will, the lake king, will give Henry iron") == [
        Link(0, 4, ("will",), 1.0),
        Link(6, 19, ("will",), 0.9),
        Link(21, 25, ("will",), 0.4),
        Link(31, 36, ("henry", "hal"), 0.5),
        Link(37, 41, ("iron",), 1.0),
    ]


def test_a_number_is_no_name():
    linker = Linker([("year", "212", True), ("legion", "Legion 8", True)])
    assert [link.entity_ids for link in linker.find("Legion 8 lost 212 men.")] == [("legion",)]


def test_no_names():
    assert Linker([]).find("Kib") == []


def test_fold():
    assert fold("  Éowyn’s\n STRAßE ") == "eowyn's strasse"


WORDS = st.text("abÉßﬁ王가'- \n\u0301", max_size=4)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(WORDS, min_size=1, max_size=5), st.data())
def test_a_link_is_its_name_and_overlaps_no_other(names, data):
    text = "".join(data.draw(st.lists(st.sampled_from([*names, " "]) | WORDS, max_size=12)))
    links = Linker((name, name, True) for name in names).find(text)
    for link in links:
        assert fold(text[link.start : link.end]) == fold(link.entity_ids[0])
    assert all(a.end <= b.start for a, b in pairwise(links))


def test_the_gods_of_pegana(real_data):
    text = (real_data / "gods-of-pegana.txt").read_text(encoding="utf-8")
    expected = re.findall(r"(?i)(?<![a-z])(?:mana-\s*yood-\s*sushai|mung|kib)(?![a-z])", text)
    assert len(expected) > 200
    assert found("Mana-Yood-Sushai|Mung|Kib", text) == expected
