"""Bringing the sample time to the query that needs it."""
