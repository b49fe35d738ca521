"""The canon keeper for invented worlds."""
