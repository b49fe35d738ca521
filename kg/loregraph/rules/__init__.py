"""Judging claims by the shapes: the gate and the audit."""
