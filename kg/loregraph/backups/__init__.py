"""Backups: every revision of every record, in one file that no engine or projection shapes."""
