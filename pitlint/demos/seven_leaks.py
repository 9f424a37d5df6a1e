"""Each source of leakage planted in the loans, with what it cost and what the audit made of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from pitlint.api.audit import audit
from pitlint.auditing.report import AuditReport
from pitlint.config import Config
from pitlint.demos.loans import GROUP, LABEL, LABEL_DELAY_DAYS, SOURCES, SPLIT, TIME, loans
from pitlint.findings import Source

_MISTAKES: dict[Source, str] = {
    "time": "a shuffled split, while fraud comes in waves",
    "target-encoding": "each merchant's default rate, over all rows",
    "preprocessing": "SMOTE before the split",
    "group": "returning customers on both sides",
    "duplicate": "old applications loaded again under new accounts",
    "proxy": "collection calls, which follow a default",
    "external": "today's bureau scores joined to old applications",
}


class LoansAudit(NamedTuple):
    planted: tuple[Source, ...]
    leaky_auc: float
    honest_auc: float
    """The same model's score on the same loans, with no mistake made."""
    named: tuple[Source, ...]
    report: AuditReport


def compare(show: Callable[[str], object]) -> list[LoansAudit]:
    show("Generated loan applications: 26 months, many small merchants, repeat customers. The mistakes:\n")
    for source, mistake in _MISTAKES.items():
        show(f"  {source:<17}{mistake}")
    show(f"\n  {'planted':<17}{'leaky AUC':>9}{'honest AUC':>12}   the audit named")
    outcomes = []
    honest: dict[bool, float] = {}
    plantings: list[tuple[Source, ...]] = [(), *((source,) for source in SOURCES), SOURCES]
    for planted in plantings:
        tables = loans(planted)
        report = audit_loans(tables.leaky)
        # Only the fraud waves change the loans themselves, and with them the honest score.
        waves = "time" in planted
        if waves not in honest:
            honest[waves] = _score(audit_loans(tables.honest) if planted else report)
        outcomes.append(LoansAudit(planted, _score(report), honest[waves], sources_named(report), report))
        show(_row(outcomes[-1]))
    show("\nThe honest AUC is the same model's, on the same loans with no mistake made.")
    return outcomes


def audit_loans(table: pd.DataFrame) -> AuditReport:
    return audit(
        table,
        label=LABEL,
        time=TIME,
        group=GROUP,
        split=SPLIT,
        test_value="test",
        label_delay=f"{LABEL_DELAY_DAYS}d",
        config=Config(),
    )


def sources_named(report: AuditReport) -> tuple[Source, ...]:
    found = {finding.source for finding in report.findings if finding.severity != "note"}
    return tuple(source for source in SOURCES if source in found)


def _score(report: AuditReport) -> float:
    return report.steps[0].auc


def _row(outcome: LoansAudit) -> str:
    scores = f"{outcome.leaky_auc:>9.3f}{outcome.honest_auc:>12.3f}"
    return f"  {_listed(outcome.planted):<17}{scores}   {_listed(outcome.named)}"


def _listed(sources: Sequence[Source]) -> str:
    return "all seven" if len(sources) == len(SOURCES) else ", ".join(sources) or "nothing"
