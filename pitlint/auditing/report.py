"""The result of an audit, as data and for display."""

from os import PathLike
from pathlib import Path

from pitlint.auditing.results import Contributions, Feature, Gate, Period, Skipped, Step, Subject
from pitlint.files import replacing
from pitlint.findings import Finding, Report, Severity


class AuditReport(Report, kw_only=True):
    """True when it passes, so that a test can say `assert pitlint.audit(...)`."""

    table: Subject
    gates: list[Gate]
    steps: list[Step]
    """From the claimed score to the honest one."""
    unscored_steps: list[str] = []
    """Steps that leave too few rows, or one class. With any, there is no honest score."""
    features: list[Feature]
    """The strongest first."""
    skipped: list[Skipped]
    timeline: list[Period] = []
    contributions: Contributions | None = None
    require_gates: bool = False

    @property
    def claimed_auc(self) -> float | None:
        return self.steps[0].auc if self.steps else None

    @property
    def honest_auc(self) -> float | None:
        return self.steps[-1].auc if self.steps and not self.unscored_steps else None

    def gate(self, name: str) -> Gate:
        return {str(gate.name): gate for gate in self.gates}[name]

    def about(self, column: str) -> list[Finding]:
        """The findings that name a column, whether from the data or from its SQL."""
        return [f for f in self.findings if column.lower() in map(str.lower, f.columns)]

    def exit_status(self, fail_on: Severity = "warning") -> int:
        """A failed gate counts as a warning. Under `require_gates`, every gate must have passed."""
        statuses = {gate.status for gate in self.gates}
        failed = statuses != {"pass"} if self.require_gates else "fail" in statuses and fail_on != "error"
        return max(super().exit_status(fail_on), int(failed))

    def assert_ok(self, fail_on: Severity = "warning") -> None:
        """Fail a test with the whole summary as the message."""
        __tracebackhide__ = True
        if self.exit_status(fail_on):
            raise AssertionError(f"The audit did not pass.\n\n{self}")

    def to_html(self) -> str:
        from pitlint.auditing.display.page import render_page

        return render_page(self)

    def save_html(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_text(self.to_html(), encoding="utf-8")

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        from pitlint.auditing.display.summary import render_summary

        return render_summary(self)

    def __repr__(self) -> str:
        """Short enough that pytest prints it whole when an `assert` fails."""
        from pitlint.auditing.display.summary import headline

        return f"<{headline(self)}>"

    def _repr_html_(self) -> str:
        from pitlint.auditing.display.page import render_frame

        return render_frame(self)
