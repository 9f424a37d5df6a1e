"""Which rules are reported."""

from functools import cache

from pitlint.catalogue import codes_for, pages
from pitlint.findings import Finding

_UNCHECKED = frozenset({"PIT023", "PIT901"})
"""What makes a file `unanalysed`. These are codes, since importing the SQL rules would load sqlglot."""


@cache
def disabled_codes(select: tuple[str, ...], ignore: tuple[str, ...]) -> frozenset[str]:
    unselected = frozenset(pages()).difference(*map(codes_for, select)) if select else frozenset()
    # What could not be checked may hide a finding of any rule.
    return unselected.union(*map(codes_for, ignore)) - _UNCHECKED


def is_unchecked(found: Finding) -> bool:
    return found.code in _UNCHECKED
