"""Checking claims against the rules: the gate, the audit, inference, and reading OWL."""
