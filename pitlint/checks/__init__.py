"""Naming and explaining what the analysis found."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pitlint.findings import Finding
    from pitlint.timeline import Analysis


def check(analysis: "Analysis") -> "list[Finding]":
    # Imported here so that listing the rules doesn't load sqlglot.
    from pitlint.checks.reporting import findings_of

    return findings_of(analysis)
