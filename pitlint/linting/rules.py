"""Findings about the run itself."""

from pitlint.findings import Finding, Rule, Severity

UNANALYSED = Rule("PIT901", "unanalysed")
UNUSED_SUPPRESSION = Rule("PIT902", "unused-suppression")
BAD_SUPPRESSION = Rule("PIT903", "bad-suppression")

RULES = (UNANALYSED, UNUSED_SUPPRESSION, BAD_SUPPRESSION)

Place = tuple[int, int, int, int]
"""Line, column, end line and end column."""


def finding(rule: Rule, path: str, message: str, help: str = "", place: Place = (0, 0, 0, 0)) -> Finding:
    severity: Severity = "error" if rule is UNANALYSED else "warning"
    line, column, end_line, end_column = place
    return Finding(
        code=rule.code,
        name=rule.name,
        severity=severity,
        source=rule.source,
        message=message,
        help=help,
        path=path,
        line=line,
        column=column,
        end_line=end_line,
        end_column=end_column,
    )
