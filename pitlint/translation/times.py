"""What a date function means, spelled in the target's SQL."""

from typing import TypeVar

from sqlglot import exp

from pitlint.durations import DAY, HOUR, MINUTE, WEEK
from pitlint.sql.dates.readings import Clock, Count, Difference, Operand, Shift, Truncate, Unit
from pitlint.sql.dates.units import bare
from pitlint.sql.dialects.registry import grammar
from pitlint.translation.route import InexactError, Route

_Time = TypeVar("_Time", bound=Operand)
MICROS = {
    "microsecond": 1,
    "millisecond": 10**3,
    "second": 10**6,
    "minute": MINUTE.seconds * 10**6,
    "hour": HOUR.seconds * 10**6,
    "day": DAY.seconds * 10**6,
    "week": WEEK.seconds * 10**6,
}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
FRACTIONAL_EPOCHS = ("duckdb", "postgres", "trino")
"""Their epochs keep the parts of a second."""
_TAKE_TEXT = ("spark", "mysql", "tsql", "redshift")
"""There, a date function reads a column of text as times."""
_SCALED_SHIFT = "{x} {sign} {n} * {one}"
_SHIFTS = {
    "duckdb bigquery": "{x} {sign} INTERVAL {n} {UNIT}",
    "postgres spark": _SCALED_SHIFT,
    "snowflake": "DATEADD({unit}, {signed}, {x})",
    "trino": "DATE_ADD('{unit}', {signed}, {x})",
}
_INTERVALS = {
    "postgres snowflake": "INTERVAL '{n} {unit}'",
    "trino": "INTERVAL '{n}' {UNIT}",
    "*": "INTERVAL {n} {UNIT}",
}
_TRUNCATIONS = {"bigquery": "DATE_TRUNC({x}, {UNIT})", "*": "DATE_TRUNC('{unit}', {x})"}
_MICROS = {
    "duckdb": "EPOCH_US({x})",
    "postgres": "CAST(EXTRACT(EPOCH FROM {x}) * 1000000 AS BIGINT)",
    "spark bigquery": "UNIX_MICROS(CAST({x} AS TIMESTAMP))",
    "snowflake": "DATE_PART(epoch_microsecond, {x})",
    "trino": "CAST(TO_UNIXTIME({x}) * 1000000 AS BIGINT)",
}
_SECONDS = {"duckdb": "EPOCH({x})", "postgres": "EXTRACT(EPOCH FROM {x})", "trino": "TO_UNIXTIME({x})"}
_BOUNDARIES = {
    "duckdb": "DATE_DIFF('{unit}', {a}, {b})",
    "snowflake": "DATEDIFF({unit}, {a}, {b})",
    "bigquery": "DATETIME_DIFF(CAST({b} AS DATETIME), CAST({a} AS DATETIME), {UNIT})",
}
_ELAPSED = {
    "duckdb": "DATE_SUB('{unit}', {a}, {b})",
    "spark": "TIMESTAMPDIFF({UNIT}, {a}, {b})",
    "trino": "DATE_DIFF('{unit}', {a}, {b})",
    "postgres": "CAST(DIV(EXTRACT(EPOCH FROM {b}) - EXTRACT(EPOCH FROM {a}), {seconds}) AS BIGINT)",
    "bigquery": "DIV(DATETIME_DIFF(CAST({b} AS DATETIME), CAST({a} AS DATETIME), MICROSECOND), {micros})",
    "snowflake": "TRUNC(CAST(DATEDIFF(microsecond, {a}, {b}) AS DOUBLE) / {micros})",
}


def micros_of(time: exp.Expr, route: Route) -> str:
    return route.form(_MICROS).format(x=route.sql(time))


def in_common_unit(unit: str) -> tuple[int, str]:
    """A unit as a number of one that every engine's intervals have."""
    return {"week": (7, "day"), "quarter": (3, "month")}.get(unit, (1, unit))


def interval(count: object, unit: str, route: Route) -> str:
    return route.form(_INTERVALS).format(n=count, unit=unit, UNIT=unit.upper())


def as_time(operand: _Time, route: Route, kind: str = "TIMESTAMP") -> _Time | exp.Expr:
    """DuckDB's date functions take no text, so what may be text is cast."""
    if route.runs and isinstance(operand, exp.Expr) and (operand.is_string or route.family in _TAKE_TEXT):
        return exp.cast(operand, kind)
    return operand


def spelled(reading: Operand, node: exp.Expr, route: Route) -> str:
    match reading:
        case exp.Expr():
            return route.sql(reading)
        case Clock():
            return route.sql(exp.CurrentTimestamp())
        case Truncate(Clock(), "day"):
            return "CURRENT_DATE"
        case Truncate(operand, unit):
            return _truncated(spelled(operand, node, route), unit, node, route)
        case Shift(operand, amount, unit, sign):
            is_text = isinstance(operand, exp.Expr) and operand.is_string
            if is_text or (route.family == "redshift" and isinstance(node, exp.Anonymous)):
                operand = as_time(operand, route)
            return _shifted(spelled(operand, node, route), amount, unit, sign, route)
        case Difference(later, earlier, unit, counts_boundaries):
            a, b = (spelled(as_time(end, route), node, route) for end in (earlier, later))
            return (_boundaries if counts_boundaries else elapsed)(a, b, unit, node, route)
        case Count(exp.Expr() as operand, unit) if unit in MICROS:
            return counted(as_time(operand, route, "TIMESTAMPTZ"), unit, route)
    raise InexactError(node, f"`{node.sql(grammar(route.source))}` has no counterpart with the same value.")


def _shifted(x: str, amount: exp.Expr, unit: str, sign: int, route: Route) -> str:
    if isinstance(amount := bare(amount), exp.Neg):
        amount, sign = amount.this, -sign
    scale, unit = in_common_unit(unit)
    is_whole = isinstance(amount, exp.Literal) and amount.name.isdecimal()
    n = (
        str(int(amount.name) * scale)
        if is_whole
        else f"({route.sql(amount * scale if scale > 1 else amount)})"
    )
    mark = "-" if sign < 0 else "+"
    if is_whole and route.dialect in ("postgres", "spark"):
        return f"{x} {mark} {interval(n, unit, route)}"
    names = {"unit": unit, "UNIT": unit.upper(), "one": interval(1, unit, route)}
    # DuckDB's INTERVAL (n) would drop the fraction that PostgreSQL's intervals keep.
    scales = route.dialect == "duckdb" and route.family == "postgres" and not is_whole
    form = _SCALED_SHIFT if scales else route.form(_SHIFTS)
    return form.format(x=x, sign=mark, n=n, signed=f"-{n}" if sign < 0 else n, **names)


def _truncated(x: str, unit: Unit, node: exp.Expr, route: Route) -> str:
    if unit == "week" and route.family in ("bigquery", "tsql") and "isoweek" not in node.sql().lower():
        raise InexactError(node, f"weeks in {route.source} need not start on Monday, as they do elsewhere.")
    if unit == "day" and "trunc" not in node.name.lower():
        return f"CAST({x} AS DATE)"
    return route.form(_TRUNCATIONS).format(x=x, unit=unit, UNIT=unit.upper().replace("WEEK", "ISOWEEK"))


def _boundaries(a: str, b: str, unit: Unit, node: exp.Expr, route: Route) -> str:
    if unit == "week":
        raise InexactError(node, "engines count the weeks between two times differently. Count days instead.")
    if form := route.form(_BOUNDARIES):
        return form.format(a=a, b=b, unit=unit, UNIT=unit.upper())
    if unit == "day" and route.dialect != "trino":
        return (
            f"DATEDIFF({b}, {a})" if route.dialect == "spark" else f"(CAST({b} AS DATE) - CAST({a} AS DATE))"
        )
    if unit in _MONTHS:
        last, first = (_period_number(x, unit) for x in (b, a))
        return f"CAST(({last}) - ({first}) AS BIGINT)"
    a, b = (f"DATE_TRUNC('{unit}', {x})" for x in (a, b))
    return elapsed(a, b, unit, node, route)


def _period_number(x: str, unit: Unit) -> str:
    year = f"EXTRACT(YEAR FROM {x})"
    return year if unit == "year" else f"{year} * {12 // _MONTHS[unit]} + EXTRACT({unit.upper()} FROM {x})"


def elapsed(a: str, b: str, unit: Unit, node: exp.Expr, route: Route) -> str:
    if route.runs:
        return route.form(_ELAPSED).format(a=a, b=b, unit=unit)
    if unit not in MICROS:
        raise InexactError(node, f"engines disagree on when a whole {unit} has passed.")
    sizes = {"micros": MICROS[unit], "seconds": f"{MICROS[unit] / 10**6:g}"}
    return route.form(_ELAPSED).format(a=a, b=b, unit=unit, UNIT=unit.upper(), **sizes)


def counted(time: exp.Expr, unit: str, route: Route) -> str:
    if isinstance(span := bare(time), exp.Sub):
        return f"({counted(span.this, unit, route)} - {counted(span.expression, unit, route)})"
    if unit == "microsecond":
        return micros_of(time, route)
    if unit == "second" and route.family in FRACTIONAL_EPOCHS:
        form = route.form(_SECONDS)
        return form.format(x=route.sql(time)) if form else f"({micros_of(time, route)} / 1e6)"
    return f"CAST(FLOOR({micros_of(time, route)} / {MICROS[unit]}.0) AS {route.target.whole})"
