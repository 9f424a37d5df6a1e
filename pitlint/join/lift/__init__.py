"""Finding anchored aggregates and as-of lookups in plain SQL, so that the sweep can compute them.

Each lifted feature becomes a column of the samples, the table that holds the keys and the sample time.
DuckDB runs the rest of the query as it is. Whatever is in doubt raises `Unliftable` and is left alone.
"""
