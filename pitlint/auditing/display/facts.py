"""The sentences that the terminal summary and the HTML page share."""

from collections import Counter

from pitlint.auditing.report import AuditReport
from pitlint.auditing.results import Subject
from pitlint.auditing.wording import percent
from pitlint.findings import SEVERITIES
from pitlint.report.terminal import counted


def verdict(report: AuditReport) -> str:
    statuses = Counter(gate.status for gate in report.gates)
    severities = Counter(finding.severity for finding in report.findings)
    words = {"fail": "failed", "pass": "passed", "skipped": "skipped"}
    gates = ", ".join(f"{statuses[status]} {word}" for status, word in words.items() if statuses[status])  # type: ignore[index]
    found = ", ".join(counted(severities[kind], kind) for kind in reversed(SEVERITIES) if severities[kind])
    unread = sum(file.status == "unanalysed" for file in report.files)
    return f"Gates: {gates}. Found {found or 'nothing'}." + (
        f" {counted(unread, 'file')} not checked." * bool(unread)
    )


def label_phrase(table: Subject) -> str:
    if table.positive_share is None:
        scored = "concordance" if table.task == "regression" else "the mean over classes"
        return f"{table.label} ({table.task}; AUC is {scored})"
    return f"{table.label} = {table.positive} in {percent(table.positive_share)}"


def coverage(table: Subject) -> list[str]:
    """Which rows the figures rest on, where that is not all of them."""
    parts = []
    if table.rows_left_out:
        parts.append(f"{counted(table.rows_left_out, 'row')} with no label or side left out")
    if table.measured_rows < table.rows:
        parts.append(f"columns measured on a sample of {table.measured_rows:,}")
    if table.model_rows < table.measured_rows:
        parts.append(f"models use a sample of {table.model_rows:,}")
    return parts
