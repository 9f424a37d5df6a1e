"""Measuring leakage in a built table: `evidence/` finds it, the probe prices it, the gates judge it."""
