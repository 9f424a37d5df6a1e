"""Which rules are reported."""

from functools import cache

from pitlint.catalogue import codes_for, pages
from pitlint.checks.rules import UNCHECKED
from pitlint.findings import Finding
from pitlint.linting.rules import UNANALYSED

_UNCHECKED = UNCHECKED | {UNANALYSED.code}


@cache
def disabled_codes(select: tuple[str, ...], ignore: tuple[str, ...]) -> frozenset[str]:
    unselected = frozenset(pages()).difference(*map(codes_for, select)) if select else frozenset()
    # What could not be checked may hide a finding of any rule.
    return unselected.union(*map(codes_for, ignore)) - _UNCHECKED


def is_unchecked(found: Finding) -> bool:
    return found.code in _UNCHECKED
