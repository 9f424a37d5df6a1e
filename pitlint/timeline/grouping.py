"""The groups of one SELECT: what their rows share, and what decides that a group exists.

A sample's id determines its time, so each group keeps the bound, although `s.ts` is not a key.

    SELECT s.id, MAX(o.amount) AS largest
    FROM samples s LEFT JOIN orders o ON o.user_id = s.user_id AND o.ts <= s.ts GROUP BY s.id
    -- largest: orders (-inf, t]
"""

from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp

from pitlint.timeline.algebra.dependencies import NO_NEEDS, Need, Needs, Origin, Reason, Step
from pitlint.timeline.algebra.facts import Bound, Facts, Guard
from pitlint.timeline.algebra.project_bounds import Projection
from pitlint.timeline.algebra.relations import Home, Partition, Row, Value
from pitlint.timeline.algebra.terms import Var


class Grouping(Struct, eq=False, kw_only=True):
    """One SELECT's GROUP BY, DISTINCT, or aggregation over all its rows."""

    step: Step
    partition: Partition
    facts: Facts
    outer_vars: set[Var]
    """The scope's own set, which grows as a subquery names the columns of enclosing queries."""
    anchors: list[Var]
    is_per_sample: bool
    whole: Row | None
    """The table that is grouped, if no row of it was filtered out."""
    row_origins: set[Origin]
    """All that decided which rows there were to group."""
    rows: Needs
    """What decides which rows a group holds."""
    copies: Needs
    any_row: Needs
    """What decides whether a group holds any."""
    results: dict[exp.Expr, Value] = {}
    _projections: dict[Guard, Projection] = {}
    _earliest: dict[Var, Bound] = {}

    def projection(self, guard: Guard = (), last: dict[Var, Bound] | None = None) -> Projection:
        outer = self.outer_vars
        shared, same_rows = self.partition.shared | outer, self.partition.same_rows | outer
        projection = Projection(self.facts, shared, self.step, same_rows, guard, last)
        return projection if last or outer else self._projections.setdefault(guard, projection)

    def first_of(self, time: Var) -> Var:
        """The earliest `time` in the group."""
        if time not in self._earliest:
            self._earliest[time] = Bound(Var(time.name, timely=True, grain=time.grain, late=True))
        return self._earliest[time].var

    @property
    def firsts(self) -> list[Var]:
        return [first.var for first in self._earliest.values()]

    def existence(self) -> Needs:
        """What decides whether a group exists: its first row does."""
        if not self.step.keyed:
            return NO_NEEDS
        needs = self.projection(last=self._earliest).needs(self.any_row)
        return frozenset(replace(need, first=True) if self._only_exists(need) else need for need in needs)

    def _only_exists(self, need: Need) -> bool:
        return need.step is self.step and need.origin.reason in (Reason.ROW, Reason.LOAD)

    def outside(self, value: Value) -> Value:
        """A column as seen outside the aggregates: the same in the whole group, or that of any one row."""
        needs = value.needs
        if value.var in self.partition.shared and not self.anchors:
            needs = frozenset(need for need in needs if need.origin not in self.row_origins)
        return replace(value, needs=self.projection().needs(needs), homes=tuple(map(self._home, value.homes)))

    def _home(self, home: Home) -> Home:
        if home.row is None or home.row.time in self.partition.same_rows:
            return home
        is_whole = home.row is self.whole and self.step.keyed
        earliest = (self.first_of(home.row.time), len(self.partition.key)) if is_whole else None
        return home._replace(row=None, earliest=earliest)
