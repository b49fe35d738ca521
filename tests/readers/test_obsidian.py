import pytest

from loregraph.exchange.rows import Ref
from readers.reading import Read, vault


def note(fields, body="Text."):
    return f"---\n{fields}\n---\n{body}"


@pytest.mark.parametrize(
    ("written", "values"),
    [
        *[("0212", ["0212"]), ("No", ["No"]), ("1748-02-30", ["1748-02-30"])],
        ("[[A, B]]", [Ref("A, B")]),
        ("[[A]], [[x/B|b]] and [[C#Youth]]", [Ref("A"), Ref("B"), Ref("C")]),
        ('[[[A]], "[[B]]", plain]', [Ref("A"), Ref("B"), "plain"]),
        ("\n  - [[A]]\n  - [[A]]", [Ref("A")]),
        ("friend of [[A|Al]]", ["friend of Al"]),
        ("Lord: of the Lake", ["Lord: of the Lake"]),
        *[("null", []), ("", []), ("Unknown", []), ("`INPUT[text:x]`", [])],
    ],
)
def test_field_values(written, values):
    assert [c.object for c in vault({"N.md": note(f"thing: {written}")}).claims] == values


@pytest.mark.parametrize(
    ("written", "aliases"),
    [
        ("", ()),
        ("Al", ("Al",)),
        ("Al, Bo", ("Al", "Bo")),
        ('\n- "Al, the Bold"', ("Al, the Bold",)),
    ],
)
def test_aliases(written, aliases):
    assert vault({"N.md": note(f"aliases: {written}")}).entities[0].aliases == aliases


def test_inline_fields():
    read = vault({"Al.md": "**Born**:: 990\n- ally:: [[Bo]]\nHe is [mood:: sad] and (age:: 42)."})
    assert set(read.statements) == {
        *[("Al", "Born", "990"), ("Al", "ally", "Bo"), ("Al", "mood", "sad"), ("Al", "age", "42")]
    }
    assert read.documents[0].text == "Born: 990\n- ally: Bo\nHe is mood: sad and 42."


def test_namesakes_and_links_between_notes():
    read = vault(
        {
            "north/Al.md": note("aliases: [Lake King]"),
            "south/Al.md": "Text.",
            "north/Bo.md": note("ally: [[Al]]", "[[Lake King]], [[Nowhere]] and [her](Cy.md)."),
            "Cy.md": note("ally: [[Al]]\nenemy: [[south/Al]]"),
        }
    )
    assert [(c.subject.key, c.object.key) for c in read.claims] == [
        *[("Cy", "south/Al"), ("Bo", "north/Al")]
    ]
    [bo] = [document for document in read.documents if document.title == "Bo"]
    assert (bo.note_of.key, [link.key for link in bo.links]) == ("Bo", ["north/Al", "Cy"])
    assert bo.text == "Lake King, Nowhere and her."
    assert "north/Al.md or south/Al.md" in read.skipped[-1].reason


def test_types_come_from_fields_tags_and_folders():
    read = vault(
        {
            "a.md": note("type: Starship"),
            "b.md": note("tags: [todo, Location, Location/City]"),
            "people/02 Deities/c.md": "Seen at the #event.",
            "misc/d.md": "Text.",
            "people/Chapter 3.md": "It rained.",
        }
    )
    assert [entity.ref.type for entity in read.entities] == [
        "Starship",
        "Settlement",
        None,
        "Deity",
    ]
    assert read.documents[-1].title == "Chapter 3" and read.documents[-1].note_of is None


def test_a_shared_field_means_what_the_type_of_note_makes_it_mean():
    fields = "location: [[X]]\norganization: [[Y]]\nparent: [[Z]]"
    notes = {f"{kind}.md": note(f"type: {kind}\n{fields}") for kind in ("City", "Guild", "NPC")}
    assert [claim.predicate for claim in vault(notes).claims] == [
        *["location", "hosts", "part_of"],
        *["operates_in", "organization", "part_of"],
        *["location", "organization", "parent"],
    ]


def test_settings_are_not_lore():
    fields = "cssclasses: wide\nart: a/b.png\ncreated: 2024-01-05\nbanner: a red lion\nalive: no"
    read = vault({"Al.md": note(fields)})
    assert read.statements == [("Al", "banner", "a red lion"), ("Al", "alive", None)]
    assert read.claims[1].truth == "CANON_FALSE"


def test_widgets_and_their_frames_go_but_every_word_of_lore_stays():
    read = vault(
        {
            "Al.md": "> [!info]- Settings\n>  |\n> ---|---|\n> **Age** | `INPUT[text:age]` |\n\n"
            "# `=this.file.name`\n![[al.png]]\n## Friends\n> ```dataview\n> LIST\n\n"
            "## Life\n> [!quote] Motto\n> <em>Wait.</em> ^a1\n\nHe is VIEW[{age}][text] old.\n"
            "```ad-note\nHe swam.\n```\n```\nA verse.\n```\n## Notes\n"
        }
    )
    text, aside = (document.text for document in read.documents)
    assert [line for line in text.split("\n") if line] == [
        *["# Al", "## Life", "Motto", "Wait.", "He is  old.", "He swam."]
    ]
    assert aside == "A verse."


def test_an_outline_keeps_its_headings():
    assert vault({"Al.md": "# Born\n# Died"}).documents[0].text == "# Born\n# Died"


def test_comments_are_secret_with_their_fields_and_links():
    read = vault({"Al.md": "Dead. %%\nkiller:: [[Bo]]\n%%", "Bo.md": ""})
    public, comments = read.documents
    assert (public.text, public.links, public.secret) == ("Dead.", (), None)
    assert (comments.text, comments.secret) == ("killer:: Bo", True)
    assert [(claim.object.name, claim.secret) for claim in read.claims] == [("Bo", True)]


@pytest.mark.parametrize(
    ("path", "text", "pattern"),
    [
        ("GM/deep/Al.md", note("born: 1"), "gm"),
        ("a/GM/Al.md", note("born: 1"), "GM/**"),
        ("[GM]/Al.md", note("born: 1"), "[GM]"),
        ("03b Secret Factions/Al.md", note("born: 1"), "*Secret*"),
        ("Al.md", note("born: 1\ntags: #spoiler/big"), "#Spoiler"),
        ("Al.md", note("born: 1", "Text. #spoiler"), "#spoiler"),
        ("Al.md", note("born: 1\nbad: [oops\ntags: [spoiler]"), "#spoiler"),
        ("Al.md", note("born: 1\nsecret: true"), "#other"),
        ("Al.md", "---\nborn: 1\nsecret: true\n\nThe block never closes.", "#other"),
    ],
)
def test_secret_notes(path, text, pattern):
    read = vault({path: text, "Bo.md": note("born: 2\ntags: [spoilers]")}, secret=(pattern,))
    for rows in (read.entities, read.documents, read.claims):
        assert {(row.place, row.secret) for row in rows} == {(path, True), ("Bo.md", None)}


def test_a_pattern_that_makes_nothing_secret_is_reported():
    assert "'#secert'" in Read("Text.", "a.md", secret=("#secert",)).remarks[0].reason


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "\n".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60)
)


@pytest.mark.parametrize("fault", ["bad: [oops", "bad: " + "[" * 5000 + "]" * 5000, ALIAS_BOMB])
def test_a_broken_field_costs_only_itself(fault):
    read = vault({"Al.md": note(f"born: 990\n{fault}")})
    assert read.statements[0] == ("Al", "born", "990") and len(read.claims) < 3
    assert read.remarks[1].place.startswith("Al.md, line ")
    text, kept = read.documents
    assert text.text == "Text." and kept.secret and kept.text.endswith(fault[-1])


def test_templates_are_skipped():
    read = vault(
        {
            ".obsidian/templates.json": '{"folder": "Forms"}',
            **dict.fromkeys(["Forms/a.md", "z_Templates/b.md", "Temples/c.md"], "Text."),
        }
    )
    assert [entity.place for entity in read.entities] == ["Temples/c.md"]
    assert [remark.place for remark in read.skipped] == ["", "Forms/a.md", "z_Templates/b.md"]


def test_a_comment_in_front_matter_is_secret_too():
    read = vault({"Al.md": note("summary: A king. %% A fraud. %%")})
    assert read.entities[0].summary == "A king."
    assert (read.documents[1].text, read.documents[1].secret) == ("A fraud.", True)


def test_a_templates_sample_text_is_left_out_and_listed():
    sample = (
        "## Intro\nA script for the GM to read aloud.\n\n| Party | Mood |\n|-|-|\n| One | ? |\n"
    )
    notes = {f"Inn {number}.md": sample for number in range(50)}
    read = vault(notes | {"Keep.md": f"{sample}| Two | glad |\n\n## Past\nIt burned."})
    assert [document.text for document in read.documents] == [
        "## Intro\n| Party | Mood |\n| Two | glad |\n\n## Past\nIt burned."
    ]
    assert any("read aloud.” is taken for a template's" in r.reason for r in read.skipped)
    assert len(vault(dict(list(notes.items())[:49])).documents) == 49
