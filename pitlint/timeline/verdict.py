"""The last step: is everything that an output needs provably known by the sample time?"""

from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from pitlint.durations import SECOND, TICK, Duration
from pitlint.timeline.algebra.dependencies import Need, Needs, Reason
from pitlint.timeline.algebra.facts import Bound, Edge, Facts, chained
from pitlint.timeline.algebra.project_bounds import tightest
from pitlint.timeline.algebra.relations import Column, Relation
from pitlint.timeline.algebra.terms import NEVER, Term
from pitlint.timeline.context import Context
from pitlint.timeline.statements import Result


class Timing(Struct, frozen=True, eq=False):
    """Where the rows behind one need lie. Bounds on the sample time have it as their zero."""

    need: Need
    end: Bound | None
    """The latest time, relative to the sample time; None if nothing ties the two."""
    start: Bound | None
    fixed_end: Bound | None
    """A limit that is the same for every sample: a date, a parameter or the clock."""
    fixed_start: Bound | None
    in_time: bool

    def order(self) -> tuple[int, ...]:
        need = self.need
        edges = (bound.offset.most if bound else 0 for bound in (self.end, self.start))
        return (
            need.origin.serial,
            need.step.serial if need.step else 0,
            not need.counted,
            need.first,
            need.filters,
            *edges,
        )


class Verdict:
    """One output of a script, held against its sample time."""

    def __init__(self, context: Context, result: Result) -> None:
        relation = result.relation.judged or result.relation
        self.result, self._context = replace(result, relation=relation), context
        self.columns = _all_columns(relation)
        self._facts = Facts([*relation.edges, *context.edges])
        for column in self.columns:
            for home in column.value.homes:
                if (
                    home.row
                    and not home.read.is_dated
                    and not home.read.is_samples
                    and column.value.var.timely
                ):
                    self._facts.extend([Edge(home.row.time, column.value.var)])
        self.time = self._sample_time()
        """None if its rows aren't samples."""
        self._upper, self._lower = cache(self._facts.upper), cache(self._facts.lower)
        self._timings: dict[Need, Timing] = {}
        self._in_time = cache(self._is_in_time)

    def _sample_time(self) -> Term | None:
        anchors = self.result.relation.anchors
        offset = Duration.of(self._context.config.samples.offset)
        if not anchors:
            # A sample table rolled up by day makes a prediction as each day ends.
            periods = (column.value.var for column in self.columns if column.value.var.root.anchor)
            period = next((var for var in periods if var.source and var.grain), None)
            if period is not None and period.grain:
                return Term(period, period.grain.minus(TICK).plus(offset))
            return self._context.cutoff and self._context.cutoff.shifted(offset)
        # In a self-join, the sample is the side whose time or id is selected first.
        shown = (
            var
            for column in self.columns
            for var in (column.value.var, *(home.row and home.row.time for home in column.value.homes))
        )
        optional = {
            home.row.time
            for column in self.columns
            for home in column.value.homes
            if home.row and home.row.padded
        }
        return Term(
            next((var for var in shown if var in anchors and var not in optional), anchors[0]), offset
        )

    @property
    def is_at_the_end(self) -> bool:
        """A prediction made now, or at the latest time in the data, may read whatever is stored."""
        return self.time is not None and self.time.var.horizon and self.time.offset.most >= 0

    def overdue(self, needs: Needs) -> list[Timing]:
        return sorted((self.timing(need) for need in needs if not self._in_time(need)), key=Timing.order)

    def timing(self, need: Need) -> Timing:
        if need not in self._timings:
            self._timings[need] = self._measured(need)
        return self._timings[need]

    def _measured(self, need: Need) -> Timing:
        upper = tightest(chained(old, new) for old in need.upper for new in self._upper(old.var).values())
        starts = need.lower or (() if need.pooled else (Bound(need.upper[0].var),) if need.upper else ())
        lower = tightest(
            (chained(old, new) for old in starts for new in self._lower(old.var).values()), sign=-1
        )
        start = self._relative(lower)
        return Timing(
            need, self._end(need), start, self._fixed(upper), self._fixed(lower), self._in_time(need)
        )

    def _end(self, need: Need) -> Bound | None:
        if self.time is None:
            return None
        paths = ((old, self._upper(old.var).get(self.time.var)) for old in need.upper)
        return self._relative(tightest(chained(old, new) for old, new in paths if new))

    def _relative(self, bounds: tuple[Bound, ...]) -> Bound | None:
        time = self.time
        found = next((bound for bound in bounds if time and bound.var is time.var), None)
        return found._replace(offset=found.offset.minus(time.offset)) if found and time else None

    def _fixed(self, bounds: tuple[Bound, ...]) -> Bound | None:
        fixed = (bound for bound in bounds if bound.var.fixed and not bound.var.source and bound.site)
        return next((bound for bound in fixed if self.time is None or bound.var is not self.time.var), None)

    def _is_in_time(self, need: Need) -> bool:
        origin, end = need.origin, self._end(need)
        if self.is_at_the_end and origin.reason not in (Reason.LABEL, Reason.UNKNOWN):
            return True
        is_a_sample = origin.read and origin.read.is_samples and origin.reason in (Reason.ROW, Reason.LOAD)
        is_this_sample = len(self.result.relation.anchors) <= 1 or (end and end.offset.most <= 0)
        if is_a_sample and is_this_sample and not need.pooled:
            return True
        if any(NEVER in self._upper(bound.var) for bound in need.upper):
            return True
        if end is None:
            return False
        late_by = end.offset.plus(origin.lag).most
        # Comparing whole seconds, as epoch functions do, is as exact as anyone means to be.
        is_rounding = end.coarse > 0 and end.offset.most > 0 and late_by < SECOND.nanos
        return late_by <= 0 or is_rounding or (need.earlier_row and late_by == TICK.nanos)


def _all_columns(relation: Relation) -> list[Column]:
    """The listed columns, and for each `*` the columns known by name and one that stands for the rest."""
    columns = list(relation.columns)
    listed = {column.name for column in columns}
    for opening in relation.openings:
        known = [name for name in opening.known if name not in opening.hidden and name not in listed]
        columns += [Column(name, opening.lookup(name), name) for name in known]
        columns.append(Column("*", opening.lookup("*"), f"{opening.name}.*".lstrip(".")))
    return columns
