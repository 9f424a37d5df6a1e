"""A script, statement by statement: its queries, its variables, and the SQL that it keeps in strings."""
