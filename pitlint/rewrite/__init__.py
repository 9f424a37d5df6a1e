"""Leaks to small text edits."""
