"""Comparisons as bounds, and conditions as claims about the rows that pass them."""

from collections.abc import Callable

from msgspec.structs import replace
from sqlglot import exp

from pitlint.timeline import names
from pitlint.timeline.arithmetic import as_time, number_of, unit_of
from pitlint.timeline.claims import (
    FALSE,
    NOT_FALSE,
    NOT_TRUE,
    NOTHING,
    OPPOSITE,
    SET,
    TRUE,
    boolean,
    both,
    claim,
    either,
)
from pitlint.timeline.facts import Bound, Edge, Site, at_most
from pitlint.timeline.needs import Needs, Reason
from pitlint.timeline.pooling import narrowed
from pitlint.timeline.relations import Claim, Ordinal, Outcome, Test, Value, needs_of
from pitlint.timeline.scope import Scope
from pitlint.timeline.terms import CLOCK, NONE, ORIGIN, Offset, Term, Var

_ORDERINGS: dict[type[exp.Expr], tuple[bool, bool]] = {
    # Whether the sides swap to give `low <= high`, and whether it is strict.
    exp.LTE: (False, False),
    exp.LT: (False, True),
    exp.GTE: (True, False),
    exp.GT: (True, True),
}
ORDERINGS = tuple(_ORDERINGS)


def _truth(logic: Callable[[Outcome], Claim], operands: list[Value], needs: Needs | None = None) -> Value:
    return Value(Term(Var()), needs_of(operands) if needs is None else needs, logic=boolean(logic))


def ordering(scope: Scope, node: exp.Expr) -> Value:
    swap, strict = _ORDERINGS[type(node)]
    parts = node.this, node.expression
    sides = [replace(scope.value(part), site=scope.context.site(part)) for part in parts]
    return less(scope, sides[swap], sides[not swap], node, strict=strict)


def between(scope: Scope, node: exp.Expr) -> Value:
    value, low, high = (scope.value(node.args[part]) for part in ("this", "low", "high"))
    return conjunction(scope, [less(scope, low, value, node), less(scope, value, high, node)])


def less(scope: Scope, low: Value, high: Value, node: exp.Expr, *, strict: bool = False) -> Value:
    """`low <= high`, or `low < high`."""
    site = scope.context.site(node)
    holds = _edges(low, high, site, strict)
    fails = _edges(high, low, site, not strict)
    for side in (low, high) if holds else ():
        scope.may_be_time(side)
    for edge in holds:
        _take_note(scope, edge, low, high)
    never_null = all(side.null_is_last or not side.var.late for side in (low, high))
    present = _operands_set(low, high)

    def logic(outcome: Outcome) -> Claim:
        is_true = outcome in (TRUE, NOT_FALSE)
        edges, smaller = (holds, low) if is_true else (fails, high)
        if smaller.null_is_last:
            return Claim(edges, present=frozenset({smaller.var.root}))
        if outcome in (NOT_TRUE, NOT_FALSE):
            return Claim(doubtful=edges if never_null or smaller.var.late else ())
        if (low if not is_true else high).null_is_last:
            return Claim(tuple(edge._replace(weak=True) for edge in edges))
        if is_true and (floor := number_of(low)) is not None and (floor > 0 or (strict and floor == 0)):
            return both([Claim(edges), claim(high, TRUE)])
        return both([Claim(edges, equal=_first_rank(low, high, strict) if is_true else ()), *present()])

    result = _truth(logic, [low, high], low.needs | _limit_needs(high, holds))
    return replace(result, thresholds=_thresholds(low, high))


def _limit_needs(limit: Value, holds: tuple[Edge, ...]) -> Needs:
    """What `x <= limit` needs to know about the limit, which is less when nothing comes after it."""
    if not holds or not holds[0].high.horizon:
        return limit.needs
    edge = holds[0]
    if edge.offset.most >= -1:
        return frozenset(
            need for need in limit.needs if not need.horizon and need.origin.reason is not Reason.CLOCK
        )
    # The last sample is no earlier than this one, so `x <= last - 2d` is settled if `x <= t - 2d`.
    enough = (Bound(edge.low, NONE.minus(edge.offset), edge.site),)
    return frozenset(
        replace(need, upper=enough, lower=(), lost=False)
        if need.horizon and need.origin.read and need.origin.read.is_samples
        else need
        for need in limit.needs
    )


def _operands_set(*operands: Value) -> Callable[[], list[Claim]]:
    return lambda: [claim(operand, SET) for operand in operands]


def _first_rank(rank: Value, limit: Value, strict: bool) -> tuple[tuple[Value, Value], ...]:
    """`rn <= 1` and `rn < 2` say what `rn = 1` says."""
    return ((rank, limit),) if rank.ranks and number_of(limit) == 1 + strict else ()


def _thresholds(one: Value, other: Value) -> tuple[Value, ...] | None:
    def is_threshold(value: Value) -> bool:
        steps = [need.step for need in value.needs]
        return (
            (value.var.fixed and value.term.minus is None)
            or value.constant is not None
            or bool(steps and all(s and not s.keyed and not s.anchored for s in steps))
        )

    if is_threshold(other):
        return one.thresholds or (one,)
    return (other.thresholds or (other,)) if is_threshold(one) else None


def _edges(low: Value, high: Value, site: Site, strict: bool) -> tuple[Edge, ...]:
    """The bound that `low <= high` puts on times, if it is about times."""
    if low.ordinal and high.ordinal and low.ordinal.window is high.ordinal.window:
        return _ordinal_edges(low.ordinal, high.ordinal, site, strict)
    if low.term.minus or high.term.minus:
        return _span_edges(low, high, site, strict)
    if names.is_id(low.var.name) and not low.var.timely:
        return ()
    if not (low.var.timely or high.var.timely) and any(
        side.constant or side.var.fixed for side in (low, high)
    ):
        return ()
    lower, higher = as_time(low, high.term.unit).term, as_time(high, low.term.unit).term
    if higher.is_far_future or lower.var is higher.var or _differ_in_units(lower, higher):
        return ()
    return (at_most(lower, higher, site, strict=strict),)


def _ordinal_edges(low: Ordinal, high: Ordinal, site: Site, strict: bool) -> tuple[Edge, ...]:
    """`b.rn = a.rn - 1` joins a row to the one before it."""
    gap = low.shift - high.shift + strict
    earlier, later = (high, low) if low.descending else (low, high)
    return (at_most(earlier.time, later.time, site, strict=gap > 0),) if gap >= 0 else ()


def _differ_in_units(one: Term, other: Term) -> bool:
    """Epoch seconds against epoch milliseconds compare as numbers, not as times."""
    if one.unit is None or other.unit is None or one.var.source or other.var.source:
        return False
    return one.unit != other.unit and not (one.var.fixed or other.var.fixed)


def _span_edges(low: Value, high: Value, site: Site, strict: bool) -> tuple[Edge, ...]:
    is_capped = low.term.minus is not None
    span, limit = (low.term, high) if is_capped else (high.term, low)
    assert span.minus is not None
    unit = unit_of(span)
    number = number_of(limit)
    size: Offset | None = limit.interval if number is None else unit.times(number)
    if size is None and not is_capped and limit.var.fixed:
        size = NONE
    if size is None:
        return ()
    if span.rounded:
        # A span cut to whole units, toward zero, hides up to one unit of its size.
        if strict:
            size, strict = (size.minus(unit) if is_capped else size.plus(unit)), False
        if size.most >= 0 if is_capped else size.most <= 0:
            size, strict = (size.plus(unit) if is_capped else size.minus(unit)), True
    later, earlier = Term(span.var, span.offset), Term(span.minus, size)
    edge = (
        at_most(later, earlier, site, strict=strict)
        if is_capped
        else at_most(earlier, later, site, strict=strict)
    )
    return (edge,)


def _take_note(scope: Scope, edge: Edge, low_value: Value, high_value: Value) -> None:
    """Record what a comparison of times suggests about time columns and the sample time."""
    evidence = scope.context.evidence
    low, high = edge.low.root, edge.high.root
    if not (low.timely or high.timely):
        return
    rows = [scope.row_of.get(var) for var in (low, high)]
    same_row = rows[0] is not None and rows[0] is rows[1]
    for var in (low, high):
        evidence.used_as_time(var, 1 if same_row else 4 if var is low else 2)
    if same_row:
        return
    places = [evidence.column_of.get(var) for var in (low, high)]
    evidence.limited.update(place[0] for place in places if place)
    for home in low_value.homes:
        home.read.bounded = True
    if rows[0]:
        rows[0].read.bounded = True
    if places[0] and high is ORIGIN and (date := as_time(high_value).constant):
        evidence.literal_ends[str(date.value)] += 1
    elif places[0] and high.fixed and high is not CLOCK:
        evidence.cutoff_votes[high.name] += 1
    elif places[1] and low is ORIGIN and (date := as_time(low_value).constant):
        evidence.literal_starts.add(str(date.value))
    if places[0] and places[1]:
        for var, value, place in ((low, low_value, places[0]), (high, high_value, places[1])):
            owner = scope.owner.get(var)
            leads = var in scope.outer_vars or (owner is not None and owner is scope.sources[0])
            is_edge = value.term.offset != NONE and value.term.minus is None
            evidence.anchor_votes[place] += (
                2 * (var is high) + 2 * leads + 2 * is_edge - 2 * bool(owner and owner.padded)
            )


def equality(scope: Scope, node: exp.Expr) -> Value:
    same = equal(scope, scope.value(node.this), scope.value(node.expression), node)
    return negation(same) if isinstance(node, exp.NEQ | exp.NullSafeNEQ) else same


def equal(scope: Scope, left: Value, right: Value, node: exp.Expr) -> Value:
    edges: tuple[Edge, ...] = ()
    if left.var.timely or right.var.timely or left.ordinal:
        site = scope.context.site(node)
        edges = _edges(left, right, site, False) + _edges(right, left, site, False)
        for side in (left, right) if edges else ():
            scope.may_be_time(side)
        for edge in edges:
            scope.context.evidence.used_as_time(edge.low)
            if edge.high.fixed and edge.high.root not in (ORIGIN, CLOCK):
                scope.context.evidence.cutoff_votes[edge.high.name] += 1
    if left.constant is not None:
        left, right = right, left

    def logic(outcome: Outcome) -> Claim:
        if outcome == TRUE:
            wanted = Outcome(Test.EQUALS, right.constant.value) if right.constant else SET
            return both([Claim(edges, equal=((left, right),)), claim(left, wanted), claim(right, SET)])
        if outcome == FALSE:
            return claim(left, TRUE if number_of(right) == 0 else SET)
        return NOTHING

    return replace(_truth(logic, [left, right]), thresholds=_thresholds(left, right))


def is_test(scope: Scope, node: exp.Expr) -> Value:
    """IS NULL, IS TRUE and IS FALSE, none of which is ever NULL."""
    if isinstance(node.expression, exp.Boolean):
        wanted = scope.value(node.this) if node.expression.this else negation(scope.value(node.this))
        result = never_null(scope, wanted)
    else:
        value = scope.value(node.this)
        missing = both(
            [Claim(absent=frozenset({value.var.root, *_siblings(scope, value)})), claim(value, NOT_TRUE)]
        )
        result = _truth(
            lambda outcome: missing if outcome in (TRUE, NOT_FALSE) else claim(value, SET), [value]
        )
    return negation(result) if node.args.get("negate") else result


def _siblings(scope: Scope, value: Value) -> list[Var]:
    """A NULL id on the far side of an outer join means that the whole row is missing."""
    rows = [home.row for home in value.homes if home.row and home.row.padded and names.is_id(home.column)]
    return [var for var, row in scope.row_of.items() if row in rows]


def never_null(scope: Scope, value: Value) -> Value:
    """A condition with NULL read as false."""
    result = _truth(
        lambda outcome: claim(value, TRUE if outcome in (TRUE, NOT_FALSE) else NOT_TRUE),
        [settled(scope, value)],
    )
    return replace(result, filled=True, thresholds=value.thresholds)


def negation(value: Value) -> Value:
    return replace(
        _truth(lambda outcome: claim(value, OPPOSITE[outcome]), [value]), thresholds=value.thresholds
    )


def conjunction(scope: Scope, parts: list[Value]) -> Value:
    def logic(outcome: Outcome) -> Claim:
        found = [claim(part, outcome) for part in parts]
        return both(found) if outcome in (TRUE, NOT_FALSE) else either(found, scope.facts)

    return replace(_truth(logic, parts), thresholds=all_thresholds(parts))


def disjunction(scope: Scope, parts: list[Value]) -> Value:
    return negation(conjunction(scope, [negation(part) for part in parts]))


def all_thresholds(parts: list[Value]) -> tuple[Value, ...] | None:
    if not all(part.thresholds for part in parts):
        return None
    return tuple(value for part in parts for value in part.thresholds or ())


def condition(scope: Scope, node: exp.Expr, *, selects_rows: bool = False) -> Value:
    """An expression of which only "true or not" matters, as in WHERE or WHEN."""
    node = node.unnest() if isinstance(node, exp.Paren) else node
    if isinstance(node, exp.And):
        return conjunction(scope, [condition(scope, part) for part in node.flatten()])
    if isinstance(node, exp.Or):
        return settled(scope, disjunction(scope, [condition(scope, part) for part in node.flatten()]))
    if isinstance(node, exp.Between):
        value, low, high = (scope.value(node.args[part]) for part in ("this", "low", "high"))
        ends = [less(scope, low, value, node), less(scope, value, high, node)]
    else:
        ends = [scope.value(node)]
    # Where rows are selected, the bound becomes a fact about them; only late columns have more to gain.
    is_enough = selects_rows and not any(
        bound.var.late for end in ends for need in end.needs for bound in need.upper
    )
    ends = ends if is_enough else [settled(scope, end) for end in ends]
    return conjunction(scope, ends) if len(ends) > 1 else ends[0]


def settled(scope: Scope, value: Value) -> Value:
    """`x <= t`, with NULL as false, is known at `t` even though `x` is not: unknown and later look alike."""
    if value.logic is None or not value.needs:
        return value
    untrue = claim(value, NOT_TRUE)
    needs = narrowed(narrowed(value.needs, scope.facts, claim(value, TRUE).edges), scope.facts, untrue.edges)
    ends = frozenset(
        need for need in needs if need.origin.reason is Reason.VERSION_END or need.origin.inferred
    )
    open_ended = tuple(
        edge for edge in untrue.doubtful if any(edge.low is n.upper[0].var for n in ends if n.upper)
    )
    if open_ended:
        column = open_ended[0].low.name
        scope.context.evidence.assume(f"While a row is open, `{column}` holds a far-future date, not NULL.")
        needs = (needs - ends) | narrowed(ends, scope.facts, open_ended)
    return replace(value, needs=needs)
