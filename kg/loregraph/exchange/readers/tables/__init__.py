"""Claim tables: each file format yields records, which the long or the wide form reads."""
