"""Date arithmetic, from what `pitlint.sql` reads it to mean. Only readings that keep the value are used."""

import sqlglot
from sqlglot import exp

from pitlint.sql.dates.calls import CALLS
from pitlint.sql.dates.meaning import read_interval, read_time
from pitlint.sql.dates.readings import Clock, Count, Difference, Moment, Operand, Shift, Truncate
from pitlint.sql.dates.units import bare
from pitlint.sql.dialects.registry import grammar
from pitlint.translation.route import InexactError, Route, written
from pitlint.translation.times import as_time, counted, elapsed, spelled

_KEEP_THE_VALUE = frozenset(
    """date_add dateadd adddate timestamp_add timestampadd datetime_add date_sub datesub subdate timestamp_sub
    datetime_sub add_months datediff date_diff datediff_big timestampdiff timestamp_diff datetime_diff
    date_trunc datetrunc timestamp_trunc datetime_trunc trunc time_bucket date epoch epoch_us epoch_ms
    unix_timestamp unix_seconds unix_millis unix_micros unixepoch to_unixtime now getdate today
    curdate to_date""".split()
)
_WIDEN_DATES = ("duckdb", "postgres", "bigquery")
"""There, a date plus a number is a date, but a date plus an interval is a timestamp."""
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


def as_sqlglot_reads(call: exp.Anonymous, route: Route) -> exp.Expr:
    if _is_date_part(call):  # sqlglot reads these as syntax, which `exp.func` does not reach.
        part, time = call.expressions
        shape = exp.Anonymous(this=call.name, expressions=[part.copy(), exp.column("x")])
        read = sqlglot.parse_one(shape.sql(grammar(route.source)), read=grammar(route.source))
        for column in list(read.find_all(exp.Column)):
            if column.name == "x":
                column.replace(time.copy())
        return read
    try:
        return exp.func(call.name.lower(), *call.expressions, dialect=grammar(route.source))
    except ValueError:
        return call


def _is_date_part(call: exp.Anonymous) -> bool:
    return call.name.lower() in ("date_part", "datepart") and len(call.expressions) == 2


def _call(node: exp.Anonymous, route: Route) -> exp.Expr:
    name, arguments = node.name.lower(), node.expressions
    if _is_date_part(node):
        return _part(node, arguments[0].name.lower(), arguments[1], route)
    if name == "add_months" and route.source in ("snowflake", "redshift"):
        raise InexactError(node, "ADD_MONTHS keeps to the end of the month. Use DATEADD(month, ...).")
    reading = read_time(node, route.source)
    is_exact = name in _KEEP_THE_VALUE and not _has_format_or_zone(name, arguments, route)
    if is_exact and isinstance(reading, Shift | Truncate | Difference | Count | Clock):
        if isinstance(reading, Shift) and node.is_type("date") and route.dialect in _WIDEN_DATES:
            return written(f"CAST({spelled(reading, node, route)} AS DATE)")
        is_infix = isinstance(reading, Shift) and route.dialect not in ("snowflake", "trino")
        return written(spelled(reading, node, route), infix=is_infix, at=node)
    known = as_sqlglot_reads(node, route)
    return known if isinstance(known, exp.Anonymous) else lowered(known, route) or known


def _has_format_or_zone(name: str, arguments: list[exp.Expr], route: Route) -> bool:
    """A reading leaves these out, since they do not change when a value is known."""
    if name in ("date", "to_date", "unix_timestamp") and route.source != "sqlite":
        return len(arguments) > 1 and (name, arguments[1].name) != ("unix_timestamp", "yyyy-MM-dd HH:mm:ss")
    return name.endswith("trunc") and len(arguments) > 2


def _sum(node: exp.Add | exp.Sub, route: Route) -> exp.Expr | None:
    left, right = node.this, node.expression
    reading: Operand | None = read_time(node, route.source)
    if reading is None and is_date(left) and is_date(right) and isinstance(node, exp.Sub):
        if route.family in ("duckdb", "postgres", "snowflake", "redshift"):
            return written(spelled(Difference(left, right, "day", True), node, route))
    elif reading is None and is_date(left) and bare(right).is_type(*exp.DataType.INTEGER_TYPES):
        reading = Shift(left, right, "day", -1 if isinstance(node, exp.Sub) else 1)
    if not isinstance(reading, Shift):
        return None
    if node.is_type("date") and route.dialect in _WIDEN_DATES and not node.find(exp.Interval):
        return None
    return written(spelled(reading, node, route), infix=route.dialect not in ("snowflake", "trino"), at=node)


def _part(node: exp.Expr, part: str, time: exp.Expr, route: Route) -> exp.Expr:
    span = bare(time)
    if part in ("epoch", "epoch_second"):
        return written(counted(time, "second", route))
    if part == "day" and isinstance(span, exp.Sub) and not read_interval(span.expression, route.source):
        return written(elapsed(route.sql(span.expression), route.sql(span.this), "day", node, route))
    x = route.sql(time if isinstance(span, exp.Sub) else as_time(time, route))
    if part in ("dow", "dayofweek") and route.family in _SUNDAYS:
        sql = route.form(_SUNDAY_IS_0).format(x=x)
        return written(f"({sql} + 1)" if _SUNDAYS[route.family] else sql)
    if part not in (*_PARTS.values(), "minute") or isinstance(span, exp.Sub):
        raise InexactError(node, f"the `{part}` of a time is not the same number in every engine.")
    sql = f"EXTRACT({part.upper()} FROM {x})"
    return written(f"CAST({sql} AS INTEGER)" if route.dialect == "postgres" else sql)


def _typed_literal(node: exp.Expr, route: Route) -> exp.Expr | None:
    """Trino does not compare a time with text. In the Hive family, dates often are text."""
    moment = read_time(node, route.source)
    is_bound = isinstance(node.parent, exp.Between | exp.LT | exp.LTE | exp.GT | exp.GTE)
    if is_bound and isinstance(moment, Moment) and "-" in node.name and route.family != "spark":
        return written(f"TIMESTAMP '{moment.value}'")
    return None
