"""The only code that touches Oxigraph: terms, queries, atomic writes."""
