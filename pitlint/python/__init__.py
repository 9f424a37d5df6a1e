"""Python files and notebooks as source: their code, and the SQL in their strings."""
