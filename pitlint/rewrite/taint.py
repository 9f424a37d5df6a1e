"""What reads the future in one version of a script, in terms that can be compared with the next version."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pitlint.checks.leaks import Leak
from pitlint.timeline import Analysis
from pitlint.timeline.facts import Bound
from pitlint.timeline.needs import Need, Needs, Reason
from pitlint.timeline.relations import Column
from pitlint.timeline.verdict import Verdict

ROWS = "<rows>"


class Taint(NamedTuple):
    """One output column's dependence on the future of one table, or on the clock."""

    output: int
    column: str
    source: str


def column_key(verdict: Verdict, column: Column) -> str:
    return column.name or f"<{next(at for at, one in enumerate(verdict.columns) if one is column)}>"


def _source(need: Need) -> str:
    return need.origin.read.name if need.origin.read else need.origin.reason.name


def taints_of(analysis: Analysis, leak: Leak) -> frozenset[Taint]:
    found = []
    for output, verdict in enumerate(analysis.verdicts):
        own = [column_key(verdict, c) for c in verdict.columns if any(c is one for one in leak.columns)]
        columns = own or ([ROWS] if verdict is leak.verdict and not leak.columns else [])
        found += [Taint(output, column, _source(t.need)) for column in columns for t in leak.timings[:1]]
    return frozenset(found)


def _needs(verdict: Verdict) -> Iterator[tuple[str, Needs]]:
    yield from ((column_key(verdict, column), column.value.needs) for column in verdict.columns)
    yield ROWS, verdict.result.relation.rows | verdict.result.relation.copies


def measure(analysis: Analysis) -> Counter[Taint]:
    """For each taint, the number of ways in which it comes about."""
    counts: Counter[Taint] = Counter()
    for output, verdict in enumerate(analysis.verdicts):
        for column, needs in _needs(verdict):
            late = {(t.need.origin, t.need.step): t.need for t in verdict.overdue(needs)}
            counts.update(Taint(output, column, _source(need)) for need in late.values())
    return counts


def shape(analysis: Analysis) -> list[list[str]]:
    """The names of each output's columns."""
    return [
        [*(column.name for column in relation.columns), *("*" for _ in relation.openings)]
        for relation in (verdict.result.relation for verdict in analysis.verdicts)
    ]


def reach(verdict: Verdict, column: Column, *, with_end: bool) -> set[object]:
    """The windows that a column reads; with them unchanged, so is its value."""

    def edge(bound: Bound | None) -> object:
        return bound and (bound.var.name if bound.var.fixed else "", bound.offset)

    found: set[object] = set()
    for need in column.value.needs:
        read, timing = need.origin.read, verdict.timing(need)
        if need.origin.reason is Reason.CLOCK or (read and need.counted and not read.is_samples):
            ends = (edge(timing.end), edge(timing.fixed_end)) if with_end else ()
            found.add((_source(need), edge(timing.fixed_start), *ends))
    return found
