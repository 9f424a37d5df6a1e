"""BigQuery."""

from pitlint.sql.dialects.record import Dates, Dialect, Guessing, Queries, Spelling, Syntax, Values
from pitlint.sql.dialects.writing import COUNT_DISTINCT, NEWEST_FIRST, Functions, Target, Times

_AS_DATETIMES = "CAST({b} AS DATETIME), CAST({a} AS DATETIME)"

DIALECT = Dialect(
    aliases=("googlesql",),
    guessing=Guessing(
        sign=r"`[^`\s.]+\.[^`\s]+`",
        without_sign=True,
        backticks=True,
        forms="""date_sub/interval date_add/interval timestamp_sub/interval timestamp_add/interval
        date_diff/last timestamp_diff/last datetime_diff/last date_trunc/last timestamp_trunc/last
        format_date format_timestamp parse_date""",
    ),
    syntax=Syntax(line_comment=r"--|#(?!\{)", bare_variables=True),
    dates=Dates(
        calls={
            f"{verb}_{kind}": f"{verb}_{kind}($2, $1)"  # the format comes first
            for verb in ("format", "parse")
            for kind in ("date", "datetime", "timestamp")
        },
        clocks={"current_datetime()": "TIMESTAMP"},
        unit_comes_last=True,
        interval_fields=("year", "month", "day", "hour", "minute", "second"),
    ),
    spelling=Spelling(
        interval="INTERVAL {count} {UNIT}",
        month_shift="TIMESTAMP(DATETIME({x}) {sign} {interval})",
        day_shift="DATE_{VERB}({x}, {interval})",
        date="DATE({x})",
        epoch="UNIX_SECONDS({x})",
        yyyymmdd="FORMAT_DATE('%Y%m%d', DATE({x}))",
        integer="INT64",
        parameter="@{name}",
    ),
    queries=Queries(
        has_filter=False, has_qualify=True, lateral=None, star_exclusion="EXCEPT", range_offsets="numbers"
    ),
    values=Values(weeks_start_on_monday=False, sunday=1),
    target=Target(
        name="bigquery",
        times=Times(
            ticks="UNIX_MICROS(TIMESTAMP({x}, 'UTC'))",
            zoned_ticks="UNIX_MICROS({x})",
            per_second=10**6,
            wall="DATETIME({x}, {zone})",
            instant="TIMESTAMP({x}, {zone})",
            naive_type="DATETIME",
            midnight="DATETIME_TRUNC({x}, DAY)",
            plain="CAST({x} AS DATETIME)",
            naive_shift="DATETIME_ADD({x}, INTERVAL {signed} {UNIT})",
            zoned_shift="TIMESTAMP_ADD({x}, INTERVAL {signed} {UNIT})",
        ),
        functions=Functions(
            widens_dates=True,
            truncation="DATE_TRUNC({x}, {UNIT})",
            micros="UNIX_MICROS(CAST({x} AS TIMESTAMP))",
            elapsed=f"DIV(DATETIME_DIFF({_AS_DATETIMES}, MICROSECOND), {{micros}})",
            boundaries=f"DATETIME_DIFF({_AS_DATETIMES}, {{UNIT}})",
            weekday="(EXTRACT(DAYOFWEEK FROM {x}) - 1)",
            quotient="DIV({a}, {b})",
            ieee_division="IEEE_DIVIDE({a}, {b})",
        ),
        holistic={
            "count_distinct": COUNT_DISTINCT,
            "last_k": f"ARRAY_AGG({{value}} IGNORE NULLS {NEWEST_FIRST} LIMIT {{parameter}})",
        },
        double="FLOAT64",
        whole="INT64",
        tile="CAST(FLOOR({x}) AS INT64)",  # It cannot partition a window by a float.
        lateral=None,
        star_edits=("except_", "replace", "rename"),
        frame_units=0,
        ranges_sort_nulls_first=True,
        lag_ignores_nulls=False,
    ),
)
