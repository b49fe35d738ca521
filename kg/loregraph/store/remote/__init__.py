"""The store as a server that speaks SPARQL 1.1 Query and Update."""
