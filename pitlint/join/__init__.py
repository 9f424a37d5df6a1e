"""The point-in-time join: one plan model, read from a spec or lifted from SQL, then run or emitted."""
