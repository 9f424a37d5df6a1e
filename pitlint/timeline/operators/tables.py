"""A stored table as a relation: when its rows and columns become known."""

from msgspec.structs import replace
from sqlglot import exp

from pitlint import names
from pitlint.config import Table, same_table
from pitlint.durations import DAY, TICK, ZERO, Duration
from pitlint.timeline.algebra.dependencies import NO_NEEDS, Need, Needs, Origin, Read, Reason
from pitlint.timeline.algebra.facts import Bound
from pitlint.timeline.algebra.memo import memo
from pitlint.timeline.algebra.relations import Home, Opening, Relation, Row, Value
from pitlint.timeline.algebra.terms import Term, Var
from pitlint.timeline.context import Context

_NEVER = "never"


def stored_table(context: Context, name: str, node: exp.Expr) -> Relation:
    return _StoredTable(context, name, node).relation()


def label_need(context: Context, read: Read | None, node: exp.Expr, name: str, time: Var) -> Need:
    """A label is known after its delay, and even with none, never at its own sample's time."""
    samples = context.config.samples
    delay = max(Duration.of(samples.label_delay), TICK, key=lambda offset: offset.most)
    origin = Origin(Reason.LABEL, context.site(node), read, name, delay.plus(Duration.of(samples.offset)))
    return Need(origin, (Bound(time),))


class _StoredTable:
    def __init__(self, context: Context, name: str, node: exp.Expr) -> None:
        self._context, self._node = context, node
        declared = context.config.table(name) or Table()
        is_samples = context.anchor.names_table(name)
        schemas = (columns for table, columns in context.schemas.items() if same_table(table, name))
        self._schema = next(schemas, {})
        self._time = (
            (context.anchor.time if is_samples else declared.time) or declared.available_at or ""
        ).lower()
        is_date = (
            declared.grain is None
            and not is_samples
            and (self._schema.get(self._time, False) if self._time else any(self._schema.values()))
        )
        self._read = Read(name, context.site(node), declared, is_samples, declared.grain == "day" or is_date)
        context.evidence.reads.append(self._read)
        self._known_at = {column.lower(): time.lower() for column, time in declared.known_at.items()}
        self._valid_to = (declared.valid_to or "").lower()
        self._var = memo(self._new_var)
        self._row = Row(
            self._read, self._var(self._time) if self._time else Var(timely=True), column=self._var
        )
        self._row.time.anchor = is_samples
        if is_samples and declared.grain is None and self._time not in self._schema:
            self._row.time.grain = context.guessed_grain(name, self._time)
        self._row_needs = NO_NEEDS if context.sketch else self._existence()

    def relation(self) -> Relation:
        declared, samples = self._read.declared, self._context.config.samples
        known = [self._time, declared.time, declared.available_at, self._valid_to, *declared.keys]
        known += [*self._known_at, *self._known_at.values(), *self._schema]
        if self._read.is_samples:
            known += [samples.id, *samples.keys, *samples.labels]
        listed = dict.fromkeys(name.lower() for name in known if name and name != _NEVER)
        keys = [frozenset({self._row.identity})]
        if declared.keys and not self._read.is_samples:
            dated = declared.time and declared.kind is None
            key = [*declared.keys, *([self._time] if dated else [])]
            keys.append(frozenset(self._var(name.lower()) for name in key))
        return Relation(
            openings=[Opening(self._read.name, memo(self._column), listed)],
            rows=self._row_needs,
            keys=keys,
            anchors=[self._row.time] if self._read.is_samples else [],
            name=self._read.name,
            per_sample=self._read.is_samples,
            whole=self._row,
        )

    def _new_var(self, name: str) -> Var:
        declared = self._read.declared
        dates_others = name in self._known_at.values() or name == self._valid_to
        is_time = name in (self._time, (declared.time or "").lower(), (declared.available_at or "").lower())
        is_date = (
            self._read.day_grain if name == self._time and declared.grain else self._schema.get(name, False)
        )
        used_as_times = self._context.evidence.time_uses.get(self._read.name, ())
        return Var(
            name,
            timely=is_time or dates_others or is_date or names.is_time(name) or name in used_as_times,
            grain=DAY if is_date else None,
            late=not is_time and (dates_others or name in self._known_at or self._looks_late(name)),
        )

    def _looks_late(self, name: str) -> bool:
        return not self._read.is_dated and name != self._time and names.is_outcome_time(name)

    def _need(self, reason: Reason, time: Var | None, column: str = "", lag: Duration = ZERO) -> Need:
        origin = Origin(reason, self._read.site, self._read, column, lag)
        return Need(origin, (Bound(time),) if time else (), lost=time is None)

    def _existence(self) -> Needs:
        declared = self._read.declared
        if declared.kind == "snapshot":
            return frozenset({self._need(Reason.SNAPSHOT, None)})
        if declared.kind == "static" and not self._time:
            return NO_NEEDS
        delay = Duration.of(declared.delay)
        strict = TICK if self._context.config.bound == "<" else ZERO
        lag = delay.plus(DAY if self._read.day_grain and self._time else strict)
        happened = self._need(Reason.ROW, self._row.time, self._time, lag)
        if not declared.available_at:
            return frozenset({happened})
        arrival = declared.available_at.lower()
        return frozenset({happened, self._need(Reason.LOAD, self._var(arrival), arrival, delay.plus(strict))})

    def _column(self, name: str) -> Value:
        var = self._var(name)
        return Value(
            Term(var), self._row_needs | self._written(name, var), (Home(self._read, name, self._row),)
        )

    def _written(self, name: str, var: Var) -> Needs:
        """What a column needs beyond its row."""
        anchor = self._context.anchor
        may_hold_label = self._read.is_samples or not (anchor.table or anchor.cutoff)
        if may_hold_label and self._context.is_label(name) and name not in self._known_at:
            return frozenset({label_need(self._context, self._read, self._node, name, self._row.time)})
        if name == self._valid_to:
            return frozenset({self._need(Reason.VERSION_END, var, name)})
        if name in self._known_at:
            time = self._known_at[name]
            return frozenset({self._need(Reason.LATE, None if time == _NEVER else self._var(time), name)})
        if names.is_current_flag(name) and self._read.declared.kind != "static":
            need = self._need(Reason.VERSION_END, None, name)
            return frozenset({replace(need, origin=replace(need.origin, inferred=not self._valid_to))})
        if var.late:
            need = self._need(Reason.LATE, var, name)
            return frozenset({replace(need, origin=replace(need.origin, inferred=self._looks_late(name)))})
        return NO_NEEDS
