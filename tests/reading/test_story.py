"""Names, speakers and statements, in short texts."""

import pytest

from loregraph.reading.story import Story


@pytest.fixture(scope="module")
def story(library):
    ledger = library.create_world("A world with no canon")._ledger
    return lambda *texts: Story(ledger, texts)


def speakers(story):
    return [q.speaker and q.speaker.name for text in story.texts for q in text.quotes]


@pytest.mark.parametrize(
    ("text", "cast"),
    [
        (
            "Mrs. Ida Marsh knocked. Ida waited. Then Mrs. Marsh sighed. Mr. Marsh laughed.",
            [{"Mrs. Ida Marsh", "Ida", "Mrs. Marsh"}, {"Mr. Marsh"}],
        ),
        (
            "Mr. Tom Hale rode in. Then Mrs. Tom Hale spoke, and Tom nodded.",
            [{"Mr. Tom Hale", "Tom"}, {"Mrs. Tom Hale"}],
        ),
        ("King Aldren frowned. Then Prince Aldren bowed.", [{"King Aldren"}, {"Prince Aldren"}]),
        (
            "Then Kel'Thuzad smiled. Éowyn de Vry watched. Slowly Yoharneth-Lahai answered.",
            [{"Kel'Thuzad"}, {"Éowyn de Vry"}, {"Yoharneth-Lahai"}],
        ),
        ("Presently it rained. On Monday the English came. Nothing happened.", []),
    ],
)
def test_names_are_joined_only_where_they_are_one_person(story, text, cast):
    found = [set(m.names) for m in story(text).cast.members if m.type == "Character"]
    assert sorted(found, key=min) == sorted(cast, key=min)


@pytest.mark.parametrize("marks", ['""', "“”", "‘’", "''", "«»"])
def test_speakers_are_followed_through_turns_in_any_marks(story, marks):
    text = (
        "<I don't know,> said Mira.\n\n<You must,> Tomas said.\n\n<Why must I?>\n\n"
        "<Because the boys' boat is gone.>\n\n<Then go, Tomas.>"
    )
    found = story(text.replace("<", marks[0]).replace(">", marks[1]))
    assert speakers(found) == ["Mira", "Tomas", "Mira", "Tomas", "Mira"]


def test_the_narrator_is_who_others_call_by_name(story):
    text = '"Sit down, Hastings," said Japp.\n\n"I will," I said. I sat.\n\n"Good."'
    assert speakers(story(text)) == ["Japp", "Hastings", "Japp"]


def test_a_script_names_its_speakers(story):
    text = "A door opens.\n\nMIRA\nWho is there?\n\nTOMAS\n(softly)\nOnly me.\n\nMIRA\nCome in."
    assert speakers(story(text)) == ["MIRA", "TOMAS", "MIRA"]


def test_a_speaker_who_cannot_be_told_is_left_out(story):
    found = story('Mira waited. Tomas waited. Osric waited. Wren waited.\n\nIt rained.\n\n"Well?"')
    assert speakers(found) == [None]


CAST = "Miss Ada Reed smiled. Mr. Tom Reed smiled. They were in Saltby.\n\n"
SIDE_BY_SIDE = {
    "Ada brushed her auburn hair.": "Miss Ada Reed has the hair colour auburn",
    "Tom's eyes were dark blue.": "Mr. Tom Reed has the eye colour blue",
    "Ada waved to her brother Tom.": "Miss Ada Reed is a sibling of Mr. Tom Reed",
    "Tom was Ada's father.": "Mr. Tom Reed is the father of Miss Ada Reed",
    "Ada was seven-and-twenty.": "Miss Ada Reed is aged 27",
    "Ada sighed. She was born in 1855.": "Miss Ada Reed was born in 1855",
    "Tom lived at Saltby.": "Mr. Tom Reed lives in Saltby",
    "Tom died that winter.": "Mr. Tom Reed is dead",
}
APART = {
    "Ada, who was late, was a thin girl with green eyes.": "Miss Ada Reed has the eye colour green",
    "Tom sold his boat in the spring and died soon after.": "Mr. Tom Reed is dead",
}
NOT_SAID = [
    '"Ask your aunt, Ada," said Tom.',
    "If Tom died, Ada would leave.",
    "Was Ada's hair red?",
    "Ada was not Tom's sister.",
    "Tom was one of them.",
    "Tom could have died.",
    "Ada wiped her red eyes.",
]


def facts(writer, sentence):
    proposed = writer.reads(CAST + sentence).values()
    return [p.text for p in proposed if p.claim and p.claim.predicate != "gender"]


@pytest.mark.parametrize("sentence", [*SIDE_BY_SIDE, *NOT_SAID])
def test_words_side_by_side_are_read_with_no_model(writer, sentence):
    assert facts(writer, sentence) == list(filter(None, [SIDE_BY_SIDE.get(sentence)]))


@pytest.mark.parametrize("sentence", [*SIDE_BY_SIDE, *APART, *NOT_SAID])
def test_the_parse_joins_words_that_stand_apart(parsing_world, writer, sentence):
    assert facts(writer, sentence) == list(filter(None, [(SIDE_BY_SIDE | APART).get(sentence)]))


def test_a_report_says_what_it_lacked(writer):
    writer.imports()
    (lacking,) = writer.world.proposals.read().not_checked
    assert "LOREGRAPH_PARSER" in lacking
