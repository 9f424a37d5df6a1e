"""A finding in words alone, for the places that show its source themselves."""

from pitlint.findings import Finding


def full_message(finding: Finding) -> str:
    heading = "Columns" if finding.severity == "note" else "Tainted"
    tainted = finding.columns and f"{heading}: {', '.join(finding.columns)}"
    return "\n".join(part for part in (finding.message, tainted, finding.help) if part)
