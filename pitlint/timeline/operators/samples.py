"""Marking the sample time and the labels in relations that a query computes."""

from functools import cache

from msgspec.structs import replace
from sqlglot import exp

from pitlint import names
from pitlint.durations import DAY, ZERO
from pitlint.timeline.algebra.dependencies import NO_NEEDS, Needs, Read, Reason
from pitlint.timeline.algebra.facts import Bound, Facts, at_most, same_time
from pitlint.timeline.algebra.relations import Home, Relation, Row, Value
from pitlint.timeline.algebra.renaming import mapped_columns
from pitlint.timeline.algebra.terms import CLOCK, Term, Var
from pitlint.timeline.context import Context
from pitlint.timeline.operators.tables import label_need
from pitlint.timeline.scope import Scope
from pitlint.timeline.sources import Source


def as_samples(context: Context, relation: Relation, name: str, node: exp.Expr) -> Relation:
    """A CTE or view that is the sample table."""
    column = (context.anchor.time or "").lower()
    source = Source(name, relation, node)
    time = source.find(column, guess=True)
    if time is None:
        context.missing_time = context.site(node)
        return relation
    if frozenset() in relation.keys or time.var.fixed:
        return _as_cutoff_row(context, relation, time)
    if time.var.anchor and time.term.offset == ZERO:
        return relation
    grain = time.var.grain if time.term.offset == ZERO else None
    anchor = Var(column, timely=True, grain=grain or context.guessed_grain(name, column))
    anchor.anchor = True
    row = Row(Read(name, context.site(node), is_samples=True), anchor)
    context.evidence.reads.append(row.read)
    edges = [*relation.edges, at_most(time.term, Term(anchor)), at_most(Term(anchor), time.term)]
    edges += [
        at_most(Term(home.row.time), time.term) for home in time.homes if home.row and not home.read.is_dated
    ]

    def as_known(needs: Needs) -> Needs:
        """A sample that sums up a day or a month is made when that period is over."""
        return frozenset(
            replace(need, upper=(*need.upper, Bound(anchor)))
            if any(
                b.var is time.var and b.coarse and time.var.grain and b.offset.most < time.var.grain.most
                for b in need.upper
            )
            else need
            for need in needs
        )

    @cache
    def sampled(name: str, value: Value) -> Value:
        homes = (Home(row.read, name, row), *value.homes)
        if name == column:
            # A sample's own time is known to it, however it was worked out.
            return Value(Term(anchor), NO_NEEDS, homes)
        label = {label_need(context, row.read, node, name, anchor)} if context.is_label(name) else NO_NEEDS
        return replace(value, needs=as_known(value.needs) | label, homes=homes)

    keys = [frozenset(anchor if var is time.var else var for var in key) for key in relation.keys]
    return replace(
        mapped_columns(relation, sampled),
        edges=edges,
        rows=as_known(relation.rows),
        anchors=[anchor],
        keys=[*keys, frozenset({row.identity})],
        per_sample=True,
        whole=row,
    )


def _as_cutoff_row(context: Context, relation: Relation, time: Value) -> Relation:
    """A sample table with one time in it is a cutoff: every mention of it means the same moment."""
    adopt_cutoff(context, Facts(relation.edges), time.term)
    if frozenset() not in relation.keys:
        return relation
    known = mapped_columns(relation, lambda _, value: replace(value, needs=NO_NEEDS))
    return replace(known, rows=NO_NEEDS, copies=NO_NEEDS)


def adopt_cutoff(context: Context, facts: Facts, term: Term) -> None:
    if context.cutoff is None:
        for var in (term.var, term.var.root):
            if not var.fixed:
                var.fixed, var.timely, var.late = True, True, False
        if (
            term.var.grain is None
            and term.var is not CLOCK
            and not names.is_instant(context.anchor.cutoff or context.anchor.time or "")
        ):
            term.var.grain = DAY
        context.cutoff = term
        context.edges += facts.among([term.var])
        term.var.source = None


def named(scope: Scope, name: str, value: Value, node: exp.Expr) -> Value:
    """A select item whose name makes it the cutoff, the sample time or a label."""
    context = scope.context
    if context.is_cutoff_column(name) and value.term.minus is None:
        adopt_cutoff(context, scope.facts, value.term)
        assert context.cutoff is not None
        return Value(context.cutoff)
    if not scope.anchors:
        return value
    anchor = scope.anchors[0]
    if context.is_label(name) and not any(need.origin.reason is Reason.LABEL for need in value.needs):
        return replace(value, needs=value.needs | {label_need(context, None, node, name, anchor)})
    is_own = all(need.upper and need.upper[0].var is anchor and not need.pooled for need in value.needs)
    if name == anchor.name and value.needs and is_own and not value.var.root.anchor and not value.homes:
        # The sample time is put together from other columns of the sample.
        value.var.timely = True
        scope.facts.extend(same_time(value.var, anchor))
    return value
