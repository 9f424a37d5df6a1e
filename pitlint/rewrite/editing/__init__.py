"""Edits to text, in the author's style."""
