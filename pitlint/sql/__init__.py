"""Text to sqlglot trees with source spans: templates, statement splitting, dialect repairs."""
