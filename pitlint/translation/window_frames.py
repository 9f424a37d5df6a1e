"""Window frames: exclusions, intervals, groups, and defaults that differ."""

from sqlglot import exp

from pitlint.sql.dates.meaning import read_interval
from pitlint.sql.dialects.spelling import interval
from pitlint.translation.route import InexactError, Route, grouped, is_present, written
from pitlint.translation.times import MICROS, in_common_unit, micros_of

_MICROS_MARK = "microseconds since 1970"
_EDGES = ("start", "end")
_UP_TO_HERE = {"start": "UNBOUNDED", "start_side": "PRECEDING", "end": "CURRENT ROW"}
_JUST_BEFORE = {"end": "1", "end_side": "PRECEDING"}


def inline_named_windows(select: exp.Select) -> None:
    named = {window.name.lower(): window for window in select.args.get("windows") or ()}
    select.set("windows", None)
    for window in select.find_all(exp.Window) if named else ():
        unused = dict(named)
        while base := unused.pop(window.alias.lower(), None):
            window.set("alias", None)
            for part, value in base.copy().args.items():
                if part != "this" and not window.args.get(part):
                    window.set(part, value)


def lower_frame(window: exp.Window, route: Route) -> None:
    make_explicit(window, route)
    if spec := window.args.get("spec"):
        _lower_spec(window, spec, route)
    is_framed = not isinstance(window.this, exp.RowNumber | exp.Rank | exp.DenseRank | exp.Lag | exp.Lead)
    if route.target.ranges_sort_nulls_first and is_framed and (order := window.args.get("order")):
        _place_nulls(order, window.args.get("spec") or exp.WindowSpec())


def _lower_spec(window: exp.Window, spec: exp.WindowSpec, route: Route) -> None:
    kind, excluded = spec.text("kind").upper(), spec.text("exclude").upper()
    if spec.args.get("end") is None:
        spec.set("end", "CURRENT ROW")
    by_ticks = _mixes_intervals(spec, route)
    if not route.target.has_frame_exclusion and excluded:
        by_ticks |= _without_exclusion(window, spec, route)
    elif kind == "GROUPS" and not route.target.has_groups:
        by_ticks = _without_groups(spec)
    if by_ticks:
        order = window.args["order"].expressions[0]
        order.set("this", exp.Anonymous(this=_MICROS_MARK, expressions=[order.this]))
    for edge in _EDGES:
        if isinstance(size := spec.args.get(edge), exp.Expr) and (
            lengths := read_interval(size, route.source)
        ):
            spec.set(edge, written(_distance(size, lengths, by_ticks, route)))


def lowered(node: exp.Expr, route: Route) -> exp.Expr | None:
    """The sort key of a frame that counts microseconds, once the key itself has been lowered."""
    is_marked = isinstance(node, exp.Anonymous) and node.name == _MICROS_MARK
    return written(micros_of(node.expressions[0], route)) if is_marked else None


def make_explicit(window: exp.Window, route: Route) -> None:
    ignores_nulls = isinstance(window.this, exp.IgnoreNulls)
    call = window.this.this if ignores_nulls else window.this
    is_next = (
        isinstance(call, exp.Lag | exp.Lead)
        and call.text("offset") in ("", "1")
        and not call.args.get("default")
    )
    if ignores_nulls and is_next and not route.target.lag_ignores_nulls:
        ahead = {"start": "1", "start_side": "FOLLOWING", "end": "UNBOUNDED", "end_side": "FOLLOWING"}
        is_lag = isinstance(call, exp.Lag)
        call.replace((exp.LastValue if is_lag else exp.FirstValue)(this=call.this))
        window.set("spec", exp.WindowSpec(kind="ROWS", **(_UP_TO_HERE | _JUST_BEFORE if is_lag else ahead)))
    elif isinstance(call, exp.LastValue | exp.FirstValue | exp.NthValue) and window.args.get("order"):
        if not window.args.get("spec") and route.source_values.frames_default_to_partition:
            window.set(
                "spec",
                exp.WindowSpec(kind="ROWS", **_UP_TO_HERE | {"end": "UNBOUNDED", "end_side": "FOLLOWING"}),
            )
        elif not window.args.get("spec") and route.target_values.frames_default_to_partition:
            window.set("spec", exp.WindowSpec(kind="RANGE", **_UP_TO_HERE))


def _place_nulls(order: exp.Order, spec: exp.WindowSpec) -> None:
    """Keep NULL where it was, in a dialect whose RANGE frames take it for the least value."""
    edges = {spec.text(edge).upper() if isinstance(spec.args.get(edge), str) else "" for edge in _EDGES}
    has_offset = spec.text("kind").upper() == "RANGE" and not edges <= {"UNBOUNDED", "CURRENT ROW"}
    keys = []
    for key in order.expressions:
        descending = bool(key.args.get("desc"))
        if bool(key.args.get("nulls_first")) == descending and not has_offset:
            is_null = grouped(key.this).is_(exp.null())
            keys.append(exp.Ordered(this=is_null, desc=descending or None, nulls_first=not descending))
        elif bool(key.args.get("nulls_first")) == descending and "UNBOUNDED" in edges:
            key.set("this", exp.Coalesce(this=key.this, expressions=[exp.convert(2**62)]))
        key.set("nulls_first", not descending)
        keys.append(key)
    order.set("expressions", keys)


def _mixes_intervals(spec: exp.WindowSpec, route: Route) -> bool:
    """Whether a frame has intervals of more units, or finer ones, than the target takes."""
    sizes = (spec.args.get(edge) for edge in _EDGES)
    units = {
        unit
        for size in sizes
        if isinstance(size, exp.Expr)
        for _, unit in read_interval(size, route.source) or ()
    }
    if not route.target.counts_microseconds and units & {"microsecond", "millisecond"}:
        return True
    return route.target.frame_units is not None and len(units) > route.target.frame_units


def _without_exclusion(window: exp.Window, spec: exp.WindowSpec, route: Route) -> bool:
    """End the frame just before the current row instead. Returns whether that takes counting in ticks."""
    kind, excluded = spec.text("kind").upper(), spec.text("exclude").upper()
    spec.set("exclude", None)
    if excluded == "NO OTHERS":
        return False
    order = window.args["order"].expressions if window.args.get("order") else []
    by_row = (kind, excluded) == ("ROWS", "CURRENT ROW")
    is_unbounded = spec.text("start").upper() == "UNBOUNDED"
    by_value = excluded == "GROUP" and len(order) == 1 and (kind == "RANGE" or is_unbounded)
    if spec.text("end").upper() != "CURRENT ROW" or not (by_row or by_value):
        raise InexactError(
            window, f"it has no EXCLUDE {excluded}, and no frame of its own holds the same rows."
        )
    for part, value in _JUST_BEFORE.items():
        spec.set(part, value)
    if by_row:
        return False
    if is_unbounded and route.target.has_groups:
        spec.set("kind", "GROUPS")
        return False
    spec.set("kind", "RANGE")
    if not (is_unbounded and order[0].args.get("nulls_first")):
        _leave_out_untimed(window, order[0].this)
    return is_unbounded or bool(read_interval(spec.args["start"], route.source))


def _leave_out_untimed(window: exp.Window, time: exp.Expr) -> None:
    """Rows without a time are in each other's RANGE, however it ends."""
    call, condition = window.this, is_present(time)
    if isinstance(call, exp.Filter):
        call, condition = call.this, exp.and_(call.expression.this, condition)
    if not isinstance(call, exp.IgnoreNulls | exp.FirstValue | exp.LastValue):
        window.set("this", exp.Filter(this=call, expression=exp.Where(this=condition)))


def _without_groups(spec: exp.WindowSpec) -> bool:
    end = f"{spec.text('end')} {spec.text('end_side')}".strip().upper()
    if spec.text("start").upper() != "UNBOUNDED" or end not in ("CURRENT ROW", "1 PRECEDING"):
        raise InexactError(spec, "it has no GROUPS frames.")
    spec.set("kind", "RANGE")
    return end != "CURRENT ROW"


def _distance(size: exp.Expr, lengths: tuple[tuple[exp.Expr, str], ...], by_ticks: bool, route: Route) -> str:
    if not all(amount.is_int for amount, _ in lengths):
        raise InexactError(size, "a frame's interval must be a whole number of units.")
    if len(lengths) == 1 and not by_ticks:
        [(amount, unit)] = lengths
        scale, unit = in_common_unit(unit)
        return interval(int(amount.sql()) * scale, unit, route.dialect)
    if any(unit not in MICROS for _, unit in lengths):
        raise InexactError(size, "its frames cannot count calendar months here. Use a number of days.")
    micros = sum(int(amount.sql()) * MICROS[unit] for amount, unit in lengths)
    unit = "microsecond" if micros % MICROS["second"] else "second"
    return str(micros) if by_ticks else interval(micros // MICROS[unit], unit, route.dialect)
