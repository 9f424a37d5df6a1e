"""A report as text, JSON, SARIF or GitHub annotations."""

from collections.abc import Mapping

import msgspec

from pitlint.errors import PitlintError
from pitlint.findings import Report

FORMATS = ("text", "json", "sarif", "github")


def render(report: Report, format: str = "text", sources: Mapping[str, str] | None = None) -> str:
    """The report, ready to print. Excerpts come from `sources` (text by path), or else from the files."""
    match format:
        case "text":
            from pitlint.report.text import render_text

            return render_text(report, sources)
        case "json":
            return _json(report)
        case "sarif":
            from pitlint.report.sarif import sarif_log

            return _json(sarif_log(report))
        case "github":
            from pitlint.report.github import render_github

            return render_github(report)
    raise PitlintError(f"`{format}` is not a format. Choose from {', '.join(FORMATS)}.")


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode() + "\n"
