"""Thin doors onto the loregraph library."""
