"""Leaks as findings, placed in the file as the user wrote it."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from pitlint.checks import rules
from pitlint.checks.causes import joined_at
from pitlint.checks.leak import Leak
from pitlint.checks.leaks import find_leaks
from pitlint.checks.messages import Wording, next_command, wording
from pitlint.errors import did_you_mean
from pitlint.findings import Finding, Related, Rule, Severity
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.facts import Site
from pitlint.timeline.display import column_name

_MOST_USES = 12


def findings_of(analysis: Analysis) -> list[Finding]:
    """Every finding about a script's SQL, in the order of the file."""
    findings: dict[tuple[str, str, int, int], Finding] = {}
    for leak in find_leaks(analysis):
        finding = describe(analysis, leak)
        # A template loop gives several trees for one piece of text.
        key = finding.code, finding.severity, finding.line, finding.column
        known = findings.get(key, finding)
        findings[key] = replace(known, columns=tuple(dict.fromkeys(known.columns + finding.columns)))
    found = list(findings.values())
    is_told = any(finding.severity != "note" for finding in found)
    found += _about_the_anchor(analysis, is_told)
    return sorted(found, key=lambda finding: (finding.line, finding.column, finding.code))


def describe(analysis: Analysis, leak: Leak) -> Finding:
    site, related = leak.site, list(_related(leak))
    if site.script is not analysis.script:
        # The cause lies in a file upstream; the finding goes where this file reads it.
        related.insert(0, _place(site, "the cause"))
        site = analysis.entries[site.script.path]
    finding = _finding(leak.rule, leak.severity, site, wording(analysis, leak))
    others = {(place.path, place.line): place for place in related}
    others.pop((finding.path, finding.line), None)
    columns = tuple(dict.fromkeys(map(column_name, leak.columns)))
    return replace(finding, columns=columns, related=tuple(others.values()))


def _finding(rule: Rule, severity: Severity, site: Site, words: Wording) -> Finding:
    place = _place(site, "")
    return Finding(
        code=rule.code,
        name=rule.name,
        severity=severity,
        source=rule.source,
        message=words.message,
        help=words.help,
        label=words.label,
        path=place.path,
        line=place.line,
        column=place.column,
        end_line=place.end_line,
        end_column=place.end_column,
    )


def _place(site: Site, message: str) -> Related:
    script = site.script
    (line, column), (end_line, end_column) = map(script.position, script.span(site.node))
    return Related(
        path=script.path, line=line, column=column, end_line=end_line, end_column=end_column, message=message
    )


def _related(leak: Leak) -> Iterator[Related]:
    if leak.severity == "note":
        return
    needs = {timing.need for timing in leak.timings}
    steps = dict.fromkeys(timing.need.step for timing in leak.timings if timing.need.step)
    uses = [site for step in steps for site, used in step.uses if not needs.isdisjoint(used)]
    yield from (_place(site, "computed here") for site in uses[:_MOST_USES])
    if (leak.read and leak.read.site.node.parent_select is not leak.site.node.parent_select) or (
        leak.read and not uses
    ):
        yield _place(joined_at(leak.read), f"`{leak.read.name}` is read here")
    for step in steps:
        if not step.anchored and (join := _joined_back(step.site)):
            yield _place(join, "joined to the samples here, with no time")
    shown = [column for column in leak.columns if column.site][:_MOST_USES]
    yield from (_place(c.site, f"`{column_name(c)}` is tainted") for c in shown if c.site)


def _joined_back(site: Site) -> Site | None:
    """The join that brings in the subquery, CTE or table which holds `site`."""
    holder = site.node.find_ancestor(exp.Join, exp.CTE, exp.Create)
    if holder is None or isinstance(holder, exp.Join):
        condition = holder and holder.args.get("on")
        return Site(condition, site.script) if condition else None
    name = (holder.alias if isinstance(holder, exp.CTE) else holder.this.name).lower()
    joins = (join for statement in site.script.statements for join in statement.find_all(exp.Join))
    return next((Site(join, site.script) for join in joins if name and join.this.name.lower() == name), None)


def _about_the_anchor(analysis: Analysis, is_told: bool) -> list[Finding]:
    """Say so when there was no sample time to check against."""
    anchor, evidence = analysis.anchor, analysis.evidence
    if site := analysis.context.missing_time:
        message = f"The sample table `{anchor.table}` has no column `{anchor.time}`"
        return [
            _finding(
                rules.UNCHECKED_QUERY,
                "error",
                site,
                Wording(message, "", "Correct `--time` or `samples.time`."),
            )
        ]
    declared = analysis.config.samples.table
    if (
        declared
        and not any(read.is_samples and not anchor.inferred for read in evidence.reads)
        and not anchor.cutoff
    ):
        for read in evidence.reads:
            if not read.is_dated and _is_misspelling(declared, read.name):
                message = f"The query reads no table `{declared}`.{did_you_mean(declared, [read.name])}"
                words = Wording(message, "", "Correct `--samples` or `samples.table`.")
                return [_finding(rules.UNCHECKED_QUERY, "error", read.site, words)]
    if analysis.is_anchored or is_told or not analysis.verdicts:
        return []
    words = Wording(
        "No result here has a sample time, so its columns are checked only where a feature query uses them",
        "",
        f"If this is a feature query, run {next_command(analysis, None)}.",
    )
    site = analysis.verdicts[-1].result.site
    finding = _finding(rules.NO_SAMPLE_TIME, "note", site, words)
    return [replace(finding, end_line=finding.line, end_column=finding.column + 1)]


def _is_misspelling(declared: str, name: str) -> bool:
    from difflib import SequenceMatcher

    one, other = (text.lower().rpartition(".")[2] for text in (declared, name))
    return one != other and SequenceMatcher(None, one, other).ratio() > 0.85
