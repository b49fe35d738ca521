"""A world's own shapes: SHACL Core, judged on canon as plain triples."""
