"""Date arithmetic, from what `pitlint.sql` reads it to mean. Only readings that keep the value are used."""

from sqlglot import exp

from pitlint.durations import DAY, HOUR, MINUTE, WEEK
from pitlint.join.emit.translation.route import InexactError, Route, written
from pitlint.sql.calls import CALLS
from pitlint.sql.dates import read_interval, read_time
from pitlint.sql.dialects import grammar
from pitlint.sql.readings import Clock, Count, Difference, Moment, Operand, Shift, Truncate, Unit
from pitlint.sql.units import bare

MICROS = {
    "microsecond": 1,
    "millisecond": 10**3,
    "second": 10**6,
    "minute": MINUTE * 10**6,
    "hour": HOUR * 10**6,
    "day": DAY * 10**6,
    "week": WEEK * 10**6,
}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_KEEP_THE_VALUE = frozenset(
    """date_add dateadd adddate timestamp_add timestampadd datetime_add date_sub datesub subdate timestamp_sub
    datetime_sub add_months datediff date_diff datediff_big timestampdiff timestamp_diff datetime_diff
    date_trunc datetrunc timestamp_trunc datetime_trunc trunc time_bucket date epoch epoch_us epoch_ms
    unix_timestamp unix_seconds unix_millis unix_micros unixepoch to_unixtime now getdate today
    curdate""".split()
)
_FRACTIONAL = ("duckdb", "postgres", "trino")
"""Their epochs keep the parts of a second."""
_WIDEN_DATES = ("duckdb", "postgres", "bigquery")
"""There, a date plus a number is a date, but a date plus an interval is a timestamp."""
_SHIFTS = {
    "duckdb bigquery": "{x} {sign} INTERVAL {n} {UNIT}",
    "postgres spark": "{x} {sign} {n} * {one}",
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
_SUNDAY_IS_0 = {
    "duckdb postgres": "EXTRACT(DOW FROM {x})",
    "spark": "(DAYOFWEEK({x}) - 1)",
    "bigquery": "(EXTRACT(DAYOFWEEK FROM {x}) - 1)",
    "snowflake": "MOD(DAYOFWEEKISO({x}), 7)",
    "trino": "MOD(DAY_OF_WEEK({x}), 7)",
}
_SUNDAYS = {"duckdb": 0, "postgres": 0, "redshift": 0, "spark": 1, "bigquery": 1, "mysql": 1}
_PARTS: dict[type[exp.Expr], str] = {
    exp.Year: "year",
    exp.Quarter: "quarter",
    exp.Month: "month",
    exp.Day: "day",
    exp.Hour: "hour",
}


def lowered(node: exp.Expr, route: Route) -> exp.Expr | None:
    if isinstance(node, exp.Add | exp.Sub):
        return _sum(node, route)
    if isinstance(node, exp.Extract):
        return _part(node, node.name.lower(), node.expression, route)
    if isinstance(node, exp.DayOfWeek) or type(node) in _PARTS:
        operand = node.this.this if isinstance(node.this, exp.TsOrDsToDate) else node.this
        return _part(node, _PARTS.get(type(node), "dow"), operand, route)
    if isinstance(node, exp.Anonymous) and node.name.lower() in CALLS:
        return _call(node, route)
    return _typed_literal(node, route) if node.is_string and route.dialect == "trino" else None


def is_date(node: exp.Expr) -> bool:
    return bare(node).is_type("date")


def micros_of(time: exp.Expr, route: Route) -> str:
    return str(route.form(_MICROS)).format(x=route.sql(time))


def interval(count: object, unit: str, route: Route) -> str:
    return str(route.form(_INTERVALS)).format(n=count, unit=unit, UNIT=unit.upper())


def _call(node: exp.Anonymous, route: Route) -> exp.Expr:
    name, arguments = node.name.lower(), node.expressions
    if name in ("date_part", "datepart") and len(arguments) == 2:
        return _part(node, arguments[0].name.lower(), arguments[1], route)
    if name == "add_months" and route.source in ("snowflake", "redshift"):
        raise InexactError(node, "ADD_MONTHS keeps to the end of the month. Use DATEADD(month, ...).")
    reading = read_time(node, route.source)
    is_exact = name in _KEEP_THE_VALUE or (name == "to_date" and len(arguments) == 1)
    if is_exact and isinstance(reading, Shift | Truncate | Difference | Count | Clock):
        if isinstance(reading, Shift) and node.is_type("date") and route.dialect in _WIDEN_DATES:
            return written(f"CAST({_spelled(reading, node, route)} AS DATE)")
        is_infix = isinstance(reading, Shift) and route.dialect not in ("snowflake", "trino")
        return written(_spelled(reading, node, route), infix=is_infix, at=node)
    try:
        known = exp.func(name, *arguments, dialect=grammar(route.source))
    except ValueError:
        return node
    return known if isinstance(known, exp.Anonymous) else lowered(known, route) or known


def _sum(node: exp.Add | exp.Sub, route: Route) -> exp.Expr | None:
    left, right = node.this, node.expression
    reading: Operand | None = read_time(node, route.source)
    if reading is None and is_date(left) and is_date(right) and isinstance(node, exp.Sub):
        if route.family in ("duckdb", "postgres", "snowflake", "redshift"):
            return written(_spelled(Difference(left, right, "day", True), node, route))
    elif reading is None and is_date(left) and bare(right).is_type(*exp.DataType.INTEGER_TYPES):
        reading = Shift(left, right, "day", -1 if isinstance(node, exp.Sub) else 1)
    if not isinstance(reading, Shift):
        return None
    if node.is_type("date") and route.dialect in _WIDEN_DATES and not node.find(exp.Interval):
        return None
    return written(_spelled(reading, node, route), infix=route.dialect not in ("snowflake", "trino"), at=node)


def _spelled(reading: Operand, node: exp.Expr, route: Route) -> str:
    match reading:
        case exp.Expr():
            return route.sql(reading)
        case Clock():
            return route.sql(exp.CurrentTimestamp())
        case Truncate(Clock(), "day"):
            return "CURRENT_DATE"
        case Truncate(operand, unit):
            return _truncated(_spelled(operand, node, route), unit, node, route)
        case Shift(operand, amount, unit, sign):
            return _shifted(_spelled(operand, node, route), amount, unit, sign, route)
        case Difference(later, earlier, unit, counts_boundaries):
            ends = _spelled(earlier, node, route), _spelled(later, node, route)
            return (_boundaries if counts_boundaries else _elapsed)(*ends, unit, node, route)
        case Count(exp.Expr() as operand, unit) if unit in MICROS:
            return _counted(operand, unit, route)
    raise InexactError(node, f"`{node.sql(grammar(route.source))}` has no counterpart with the same value.")


def _shifted(x: str, amount: exp.Expr, unit: str, sign: int, route: Route) -> str:
    if isinstance(amount := bare(amount), exp.Neg):
        amount, sign = amount.this, -sign
    scale, unit = {"week": (7, "day"), "quarter": (3, "month")}.get(unit, (1, unit))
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
    return str(route.form(_SHIFTS)).format(x=x, sign=mark, n=n, signed=f"-{n}" if sign < 0 else n, **names)


def _truncated(x: str, unit: Unit, node: exp.Expr, route: Route) -> str:
    if unit == "week" and route.family in ("bigquery", "tsql") and "isoweek" not in node.sql().lower():
        raise InexactError(node, f"weeks in {route.source} need not start on Monday, as they do elsewhere.")
    if unit == "day" and "trunc" not in node.name.lower():
        return f"CAST({x} AS DATE)"
    return str(route.form(_TRUNCATIONS)).format(x=x, unit=unit, UNIT=unit.upper().replace("WEEK", "ISOWEEK"))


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
    return _elapsed(a, b, unit, node, route)


def _period_number(x: str, unit: Unit) -> str:
    year = f"EXTRACT(YEAR FROM {x})"
    return year if unit == "year" else f"{year} * {12 // _MONTHS[unit]} + EXTRACT({unit.upper()} FROM {x})"


def _elapsed(a: str, b: str, unit: Unit, node: exp.Expr, route: Route) -> str:
    if unit not in MICROS:
        raise InexactError(node, f"engines disagree on when a whole {unit} has passed.")
    sizes = {"micros": MICROS[unit], "seconds": f"{MICROS[unit] / 10**6:g}"}
    return str(route.form(_ELAPSED)).format(a=a, b=b, unit=unit, UNIT=unit.upper(), **sizes)


def _counted(time: exp.Expr, unit: str, route: Route) -> str:
    if isinstance(span := bare(time), exp.Sub):
        return f"({_counted(span.this, unit, route)} - {_counted(span.expression, unit, route)})"
    if unit == "microsecond":
        return micros_of(time, route)
    if unit == "second" and route.family in _FRACTIONAL:
        form = route.form(_SECONDS)
        return form.format(x=route.sql(time)) if form else f"({micros_of(time, route)} / 1e6)"
    return f"CAST(FLOOR({micros_of(time, route)} / {MICROS[unit]}.0) AS {route.target.whole})"


def _part(node: exp.Expr, part: str, time: exp.Expr, route: Route) -> exp.Expr:
    span = bare(time)
    if part in ("epoch", "epoch_second"):
        return written(_counted(time, "second", route))
    if part == "day" and isinstance(span, exp.Sub) and not read_interval(span.expression, route.source):
        return written(_elapsed(route.sql(span.expression), route.sql(span.this), "day", node, route))
    if part in ("dow", "dayofweek") and route.family in _SUNDAYS:
        sql = str(route.form(_SUNDAY_IS_0)).format(x=route.sql(time))
        return written(f"({sql} + 1)" if _SUNDAYS[route.family] else sql)
    if part not in (*_PARTS.values(), "minute") or isinstance(span, exp.Sub):
        raise InexactError(node, f"the `{part}` of a time is not the same number in every engine.")
    sql = f"EXTRACT({part.upper()} FROM {route.sql(time)})"
    return written(f"CAST({sql} AS INTEGER)" if route.dialect == "postgres" else sql)


def _typed_literal(node: exp.Expr, route: Route) -> exp.Expr | None:
    """Trino does not compare a time with text. In the Hive family, dates often are text."""
    moment = read_time(node, route.source)
    is_bound = isinstance(node.parent, exp.Between | exp.LT | exp.LTE | exp.GT | exp.GTE)
    if is_bound and isinstance(moment, Moment) and "-" in node.name and route.family != "spark":
        return written(f"TIMESTAMP '{moment.value}'")
    return None
