"""Leaks to small text edits.

Each module of `editing`, `anchoring` and `repairs` opens with a diff that `fix` makes with its help. The
tables are those of fixtures/rewrite/shop.toml.
"""
