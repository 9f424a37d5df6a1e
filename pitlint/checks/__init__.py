"""Naming and explaining what the analysis found. `reporting.findings_of` is the way in.

Each module opens with SQL on the tables of fixtures/shop.toml, and a comment on each line that is reported.
"""
