"""Finding lore for a question."""
