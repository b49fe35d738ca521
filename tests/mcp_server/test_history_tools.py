import re


def test_an_assistant_lists_an_action_and_undoes_it(author, lakelands):
    world = lakelands.world("Lakelands")
    (wren, *_) = world.entities.search("Wren").results
    world.entities.delete(wren.id)
    tag = re.search(r"Deleted Wren.*(\[action:\w+\])", author.ask("list_history"))[1]
    assert "Restored: Wren" in author.ask("undo_action", action=tag, dry_run=True)
    assert world.history.deleted(kind="entity").total == 1
    author.ask("undo_action", action=tag)
    assert world.entities.get(wren.id).names == wren.names
    assert "(undone)" in author.ask("list_history", about="Wren")
    assert "list_history" in author.refused("undo_action", action="the last one")
