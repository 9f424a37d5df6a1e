"""An audit as one HTML file that needs nothing else: no script, no font, no network."""

from functools import cache
from typing import NamedTuple, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from pitlint.auditing.display import charts, facts
from pitlint.auditing.phrases import percent
from pitlint.auditing.results import AuditResult
from pitlint.findings import SEVERITIES, Finding, Source
from pitlint.version import __version__

_OPEN_FEATURES = 15


class _SourceRow(NamedTuple):
    name: Source
    state: str
    """The worst severity, `clear`, or `unchecked`."""
    rules: dict[str, int]
    """Each rule that fired, with the place of its first finding."""
    columns: list[str]
    needs: str
    cost: float | None


def render_page(report: AuditResult) -> str:
    findings = sorted(report.findings, key=lambda finding: -SEVERITIES.index(finding.severity))
    named = {name.lower() for finding in findings for name in finding.columns}
    prominent = [f for at, f in enumerate(report.features) if at < _OPEN_FEATURES or f.name.lower() in named]
    return _template().render(
        report=report,
        table=report.table,
        findings=findings,
        sources=[_source_row(report, findings, source) for source in get_args(Source)],
        prominent=prominent,
        other_features=[feature for feature in report.features if feature not in prominent],
        feature_places={feature.name.lower(): at for at, feature in enumerate(report.features)},
        limit=report.gate("single-feature").figures["limit"],
        charts=charts,
        facts=facts,
        version=__version__,
    )


def render_frame(report: AuditResult) -> str:
    """In a frame, the page's styles and the notebook's leave each other alone."""
    page = render_page(report).replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = "width:100%;height:760px;border:0"
    return f'<iframe title="pitlint audit" style="{style}" srcdoc="{escape(page)}"></iframe>'


def _source_row(report: AuditResult, findings: list[Finding], source: Source) -> _SourceRow:
    own = [finding for finding in findings if finding.source == source]
    worst = [finding for finding in own if finding.severity != "note"] or own
    needs = facts.unchecked_sources(report).get(source, "")
    steps = report.steps
    costs = [steps[at - 1].auc - step.auc for at, step in enumerate(steps) if step.source == source]
    return _SourceRow(
        name=source,
        state=own[0].severity if own else "unchecked" if needs else "clear",
        rules={f.name: findings.index(f) for f in reversed(worst)},
        columns=list(dict.fromkeys(name for finding in worst for name in finding.columns)),
        needs=needs,
        cost=sum(costs) if costs else None,
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__ or "", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "auc": "{:.3f}".format,
        "change": lambda change: f"{round(change, 3) + 0:+.3f}".replace("-", "\N{MINUS SIGN}"),
        "thousands": "{:,}".format,
        "percent": percent,
        "prose": _prose,
        "day": lambda time: time.split()[0],
    }
    return environment.get_template("page.html")


def _prose(text: str) -> Markup:
    """A message, escaped, with its `quoted` parts as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>{}</code>").format(p) if at % 2 else p for at, p in enumerate(parts))
