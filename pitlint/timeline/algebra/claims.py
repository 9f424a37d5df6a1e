"""Three-valued logic over time bounds: AND adds them, OR keeps what every arm gives, NOT is pushed in."""

from collections.abc import Callable, Sequence

from pitlint.timeline.algebra.facts import Edge, Facts
from pitlint.timeline.algebra.memo import memo
from pitlint.timeline.algebra.relations import Claim, Outcome, Test, Value
from pitlint.timeline.algebra.terms import Var

TRUE, FALSE = Outcome(Test.TRUE), Outcome(Test.FALSE)
NOT_TRUE, NOT_FALSE = Outcome(Test.NOT_TRUE), Outcome(Test.NOT_FALSE)
SET, HIGH, LOW = Outcome(Test.SET), Outcome(Test.HIGH), Outcome(Test.LOW)
OPPOSITE = {TRUE: FALSE, FALSE: TRUE, NOT_TRUE: NOT_FALSE, NOT_FALSE: NOT_TRUE}
NOTHING = Claim()
IMPOSSIBLE = Claim(impossible=True)
_HUGE_FILLER = 999

Logic = Callable[[Outcome], Claim]


def claim(value: Value, outcome: Outcome) -> Claim:
    """What holds in the rows where `value` has this outcome."""
    if value.constant is not None:
        return NOTHING if _has_outcome(value, outcome) else IMPOSSIBLE
    if value.logic is not None:
        return value.logic(outcome)
    if outcome in (NOT_TRUE, NOT_FALSE) or value.null_is_last:
        return NOTHING
    rows = (home.row.time for home in value.homes if home.row)
    return Claim(present=frozenset({value.var.root, *rows}))


def _has_outcome(value: Value, outcome: Outcome) -> bool:
    assert value.constant is not None
    constant, test = value.constant.value, outcome.test
    if constant is None:
        return test in (Test.NOT_TRUE, Test.NOT_FALSE)
    number = constant if isinstance(constant, int | float) else None
    match test:
        case Test.TRUE | Test.NOT_FALSE:
            return number != 0
        case Test.FALSE | Test.NOT_TRUE:
            return not number
        case Test.HIGH:
            return not value.term.is_far_past and constant != "" and (number is None or number > 0)
        case Test.LOW:
            return not value.term.is_far_future and (number is None or number < _HUGE_FILLER)
        case Test.EQUALS:
            return type(constant) is not type(outcome.constant) or constant == outcome.constant
    return True


def boolean(logic: Logic) -> Logic:
    """Extend logic that knows the four truth outcomes to the rest."""

    @memo
    def extended(outcome: Outcome) -> Claim:
        if outcome in OPPOSITE:
            return logic(outcome)
        if outcome.test is Test.EQUALS and isinstance(outcome.constant, int | float):
            return logic(TRUE if outcome.constant else FALSE)
        return logic(TRUE) if outcome == HIGH else NOTHING

    return extended


def both(claims: Sequence[Claim]) -> Claim:
    if len(claims) == 1:
        return claims[0]
    if any(one.impossible for one in claims):
        return IMPOSSIBLE
    present: frozenset[Var] = frozenset().union(*(one.present for one in claims))
    doubtful = [edge for one in claims for edge in one.doubtful]
    sure = [edge for edge in doubtful if edge.low.root in present]
    return Claim(
        edges=(*(edge for one in claims for edge in one.edges), *sure),
        doubtful=tuple(edge for edge in doubtful if edge.low.root not in present),
        present=present,
        absent=frozenset().union(*(one.absent for one in claims)),
        equal=tuple(pair for one in claims for pair in one.equal),
    )


def either(claims: Sequence[Claim], facts: Facts) -> Claim:
    arms = [arm for arm in claims if not arm.impossible]
    if len(arms) < 2:
        return arms[0] if arms else IMPOSSIBLE
    edges, doubtful = [], []
    bounded = next((arm for arm in arms if arm.edges or arm.doubtful), NOTHING)
    for low in dict.fromkeys(
        var for edge in bounded.edges + bounded.doubtful for var in (edge.low, edge.low.root)
    ):
        # An arm in which the row is missing says nothing against a bound on that row.
        live = [arm for arm in arms if low.root not in arm.absent]
        sure = len(live) == len(arms) and all(low.root in arm.present or low.fixed for arm in arms)
        shared = _shared_bounds(low, live, facts)
        edges += shared if sure else []
        doubtful += [] if sure else shared
    pairs = [{(one.var, other.var) for one, other in arm.equal} for arm in arms[1:]]
    return Claim(
        edges=tuple(edges),
        doubtful=tuple(doubtful),
        present=frozenset.intersection(*(arm.present for arm in arms)),
        absent=frozenset.intersection(*(arm.absent for arm in arms)),
        equal=tuple((a, b) for a, b in arms[0].equal if all((a.var, b.var) in arm for arm in pairs)),
    )


def _shared_bounds(low: Var, arms: Sequence[Claim], facts: Facts) -> list[Edge]:
    loosest = None
    for arm in arms:
        bounds = facts.upper(low, arm.edges + arm.doubtful)
        if loosest is None:
            loosest = bounds
            continue
        loosest = {
            var: max(bound, bounds[var], key=lambda one: one.offset.most)
            for var, bound in loosest.items()
            if var in bounds
        }
    found = (loosest or {}).values()
    return [Edge(low, bound.var, bound.offset, bound.site, bound.weak) for bound in found if bound.site]
