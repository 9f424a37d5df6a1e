"""A finding in words alone, for the places that show its source themselves."""

from pitlint.findings import Finding


def full_message(finding: Finding) -> str:
    tainted = finding.columns and f"Tainted: {', '.join(finding.columns)}"
    return "\n".join(part for part in (finding.message, tainted, finding.help) if part)
