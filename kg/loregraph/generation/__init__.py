"""For text generators: prompts from lore, and checks on what they answer."""
