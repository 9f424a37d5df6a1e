"""The language server: lint and fix, in an editor's terms."""
