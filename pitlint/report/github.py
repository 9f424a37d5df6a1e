"""Workflow commands, which GitHub Actions shows as annotations on a pull request."""

from pitlint.findings import Finding, Report
from pitlint.report.messages import full_message
from pitlint.report.terminal import printable

_IN_MESSAGE = str.maketrans({"%": "%25"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def render_github(report: Report) -> str:
    return "".join(map(_annotation, report.findings))


def _annotation(finding: Finding) -> str:
    one_line = finding.end_line in (0, finding.line)  # GitHub takes columns only within one line
    properties = {
        "title": f"pitlint {finding.code} {finding.name}",
        "file": finding.path,
        "line": finding.line,
        "endLine": finding.end_line,
        "col": one_line and finding.column,
        "endColumn": one_line and finding.end_column,
    }
    listed = ",".join(
        f"{key}={printable(str(v)).translate(_IN_PROPERTY)}" for key, v in properties.items() if v
    )
    message = "%0A".join(printable(line).translate(_IN_MESSAGE) for line in full_message(finding).split("\n"))
    return f"::{'notice' if finding.severity == 'note' else finding.severity} {listed}::{message}\n"
