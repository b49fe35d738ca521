from loregraph import ClaimDraft, DocumentDraft, EntityDraft


def test_no_tool_hands_a_model_a_corrected_sentence(server, world, over_http):
    text = "Tam was born at Ravenmoor. Tam keeps bees."
    draft = EntityDraft(type="Character", canonical_name="Tam", summary=text, description=text)
    document = world.documents.add(DocumentDraft(mode="STRICT", kind="NOTE", title="A", text=text))
    born = ClaimDraft(
        subject_entity_id=world.entities.add(draft).id,
        predicate="birthplace",
        object_text="Ravenmoor",
        snippet_id=world.documents.index(document.id).snippet_ids[0],
    )
    world.claims.replace(world.claims.add(born).id, born.but(object_text="Eelmarket"))
    assistant = over_http(server.url)
    for tool, argument in [
        ("search_lore", "query"),
        ("build_context", "query"),
        ("get_entity", "name"),
    ]:
        said = assistant.ask(tool, world=world.id, **{argument: "Tam"})
        assert "Ravenmoor" not in said and "Corrected since" in said and "keeps bees" in said
