"""What a replay can find."""

from pitlint.findings import Rule

CHANGED_VALUE = Rule("PIT101", "changed-value")
CHANGED_ROWS = Rule("PIT102", "changed-rows")
NONDETERMINISTIC = Rule("PIT103", "nondeterministic")
NOT_REPLAYED = Rule("PIT104", "not-replayed")

RULES = (CHANGED_VALUE, CHANGED_ROWS, NONDETERMINISTIC, NOT_REPLAYED)
