"""Shapes that a world uploads: SHACL Core, validated against canon as plain triples."""
