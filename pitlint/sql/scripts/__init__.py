"""Plain SQL to statements and trees, with the tokens that each node came from."""
