"""The sentences that the terminal summary and the HTML page share."""

from collections import Counter

from pitlint.auditing.phrases import percent
from pitlint.auditing.results import AuditResult, Subject
from pitlint.findings import SEVERITIES, Source
from pitlint.report.terminal import counted

_OUTCOMES = {"fail": "failed", "pass": "passed", "skipped": "skipped"}


def size(report: AuditResult) -> str:
    return f"{counted(report.table.rows, 'row')}, {counted(len(report.features), 'feature')}"


def unscored(report: AuditResult) -> str:
    """Why there is no honest score, if there is none."""
    if not report.steps:
        return "No score: a side of the split has too few rows or one class, or no column suits the probe."
    if report.unscored_steps:
        return f"No honest score: too few rows, or one class, are left once {report.unscored_steps[0]}."
    return ""


def verdict(report: AuditResult) -> str:
    statuses = Counter(_OUTCOMES[gate.status] for gate in report.gates)
    severities = Counter(finding.severity for finding in report.findings)
    gates = ", ".join(f"{statuses[outcome]} {outcome}" for outcome in _OUTCOMES.values() if statuses[outcome])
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
    if table.rows_without_time:
        parts.append(f"{counted(table.rows_without_time, 'row')} with no time left out of the checks on time")
    if table.measured_rows < table.rows:
        parts.append(f"columns measured on a sample of {table.measured_rows:,}")
    if table.model_rows < table.measured_rows:
        parts.append(f"models use a sample of {table.model_rows:,}")
    return parts


def unchecked_sources(report: AuditResult) -> dict[Source, str]:
    """The sources that could not be looked for, each with the option that it needs."""
    needs: dict[Source, str] = {}
    if report.table.time is None:
        needs["time"] = needs["external"] = "--time"
    if report.table.group is None:
        needs["group"] = "--group"
    return needs
