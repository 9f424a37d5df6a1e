"""Proving leaks by rerunning a query on the data as it stood at sample times."""
