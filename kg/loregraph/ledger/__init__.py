"""Records in the store: their RDF, their revisions, and changes to them."""
