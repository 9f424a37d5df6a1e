"""From the text of a script or notebook to findings."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from pitlint.config import Config
from pitlint.errors import PitlintError
from pitlint.findings import SEVERITIES, Finding, Related
from pitlint.training import checks
from pitlint.training.holdouts import Holdouts
from pitlint.training.interpreter import Interpreter
from pitlint.training.rows import Clock
from pitlint.training.source import Source
from pitlint.training.trace import Trace
from pitlint.training.vocabulary import SIGNS_OF_TRAINING


class CodeReview(NamedTuple):
    findings: list[Finding]
    trains: bool
    """False when the file fits and splits nothing, so that there was nothing to check."""


def check_code(text: str, path: str, config: Config | None = None) -> list[Finding]:
    return review_code(text, path, config).findings


def review_code(text: str, path: str, config: Config | None = None) -> CodeReview:
    """Check a script, or a notebook if `path` ends in .ipynb. The code is read, never run."""
    samples = (config or Config()).samples
    trace = Trace(labels=set(samples.labels))
    try:
        source = Source(text, str(path))
        nodes = [node for statement in source.statements for node in ast.walk(statement)]
        _interpret(source, nodes, trace)
    except RecursionError as error:
        raise PitlintError(f"{path} is nested too deeply to check.") from error
    holdouts = Holdouts(trace)
    verdicts = [
        *checks.transforms(trace, holdouts),
        *checks.models_fitted_on_test(trace),
        *checks.label_means(trace, holdouts),
        *checks.shuffled_splits(holdouts, _declared_clock(nodes, samples.time)),
        *checks.tuning(trace, holdouts),
    ]
    return CodeReview(_findings(verdicts, source), trace.trains)


def _interpret(source: Source, nodes: list[ast.AST], trace: Trace) -> None:
    called = {_last_name(node.func) for node in nodes if isinstance(node, ast.Call)}
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    if (called | imported) & SIGNS_OF_TRAINING:
        try:
            Interpreter(trace).run_module(source.statements, called)
        except PitlintError as error:
            raise PitlintError(f"{source.path} cannot be checked: {error}.") from error


def _last_name(node: ast.expr) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _declared_clock(nodes: list[ast.AST], time: str | None) -> Clock | None:
    for node in nodes:
        if time and isinstance(node, ast.Constant | ast.Attribute) and time in (node.value, _last_name(node)):
            return Clock(node, f"`{time}` is the declared sample time", declared=True)
    return None


def _findings(verdicts: Iterable[checks.Verdict], source: Source) -> list[Finding]:
    """One finding a line and kind of leak: the gravest, with every column that it touches."""
    groups: dict[tuple[int, str], list[checks.Verdict]] = {}
    for verdict in verdicts:
        groups.setdefault((verdict.node.lineno, verdict.rule.source), []).append(verdict)
    findings = [_finding(group, source) for group in groups.values()]
    return sorted(findings, key=lambda finding: (finding.line, finding.column, finding.code))


def _finding(group: list[checks.Verdict], source: Source) -> Finding:
    verdict = min(
        group,
        key=lambda one: (
            -SEVERITIES.index(one.severity),
            one.rule.code,
            source.place(one.node),
            source.place(one.related[0]),
            one.message,
        ),
    )
    other, about_other = verdict.related
    related = Related(path=source.path, message=about_other, **source.place(other)._asdict())
    return Finding(
        code=verdict.rule.code,
        name=verdict.rule.name,
        source=verdict.rule.source,
        severity=verdict.severity,
        message=verdict.message,
        help=verdict.help,
        label=verdict.label,
        path=source.path,
        columns=tuple(sorted({column for one in group for column in one.columns})),
        related=() if other is verdict.node else (related,),
        **source.place(verdict.node)._asdict(),
    )
