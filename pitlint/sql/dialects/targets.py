"""What differs between the dialects that pitlint writes. The rest of generated SQL is common to all."""

from collections.abc import Mapping
from typing import NamedTuple

from pitlint.errors import PitlintError
from pitlint.sql.dialects.registry import dialect_named


class Times(NamedTuple):
    """Templates over a time `{x}`. None of them depends on the session's time zone."""

    shift: str
    ticks: str
    """How long after 1970 a time without a zone is, `per_second` to the second."""
    zoned_ticks: str
    per_second: int
    wall: str
    """The wall clock in `{zone}` at an instant."""
    instant: str
    """The instant at which the wall clock in `{zone}` shows a time."""
    naive_type: str = "TIMESTAMP"
    midnight: str = "CAST({x} AS DATE)"
    plain: str = "{x}"
    """A column that is not known to have a zone, as a type that the other templates take."""
    zoned_shift: str | None = None
    """Adds `{micros}` to an instant, where `shift` would follow the wall clock."""
    days: str | None = None
    """The days since 1970 of a time without a zone, where that is much cheaper than `ticks`."""
    takes_later: bool = False
    """Whether `instant` gives the later one for a wall time that happens twice."""


class Target(NamedTuple):
    name: str
    times: Times
    holistic: Mapping[str, str]
    """Aggregates over `{value}`, `{time}` and `{parameter}`. Any other is found by ranking."""
    double: str = "DOUBLE"
    whole: str = "BIGINT"
    tile: str = "FLOOR({x})"
    has_asof: bool = False
    has_groups: bool = False
    """Whether a frame can count GROUPS of equal times."""
    names_windows: bool = True
    costly_windows: bool = False
    """Whether a key with few samples is much cheaper to join than to tile."""


_INTERVAL = "{x} {sign} INTERVAL {count} {UNIT}"
_AT_ZONE = "(({x}) AT TIME ZONE {zone})"
_PG_EPOCH = "EXTRACT(EPOCH FROM {x})"
_SPARK_1970 = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_SPARK_TICKS = f"TIMESTAMPDIFF(MICROSECOND, {_SPARK_1970}, CAST({{x}} AS TIMESTAMP_NTZ))"
_SNOWFLAKE_TICKS = "DATE_PART(epoch_nanosecond, {x})"
_DISTINCT = "COUNT(DISTINCT {value})"
_PERCENTILE = "PERCENTILE_CONT({parameter}) WITHIN GROUP (ORDER BY {value})"
_NEWEST_FIRST = "ORDER BY {time} DESC, {value} DESC"
_PRESENT = "FILTER (WHERE {value} IS NOT NULL)"

_DUCKDB = Target(
    "duckdb",
    Times(_INTERVAL, "EPOCH_US({x})", "EPOCH_US({x})", 10**6, _AT_ZONE, _AT_ZONE, takes_later=True),
    {
        "count_distinct": "count(DISTINCT {value})",
        "quantile": "quantile_cont(CAST({value} AS DOUBLE), {parameter})",
        "mode": "mode({value} ORDER BY {value})",
        "last_k": f"(LIST({{value}} {_NEWEST_FIRST}) {_PRESENT})[:{{parameter}}]",
    },
    has_asof=True,
    has_groups=True,
)
_POSTGRES = Target(
    "postgres",
    Times(
        "{x} {sign} INTERVAL '{count} {unit}'", _PG_EPOCH, _PG_EPOCH, 1, _AT_ZONE, _AT_ZONE, takes_later=True
    ),
    {
        "count_distinct": _DISTINCT,
        "quantile": _PERCENTILE,
        "last_k": f"(ARRAY_AGG({{value}} {_NEWEST_FIRST}) {_PRESENT})[:{{parameter}}]",
    },
    double="DOUBLE PRECISION",
    has_groups=True,
)
_SPARK = Target(
    "spark",
    Times(
        _INTERVAL,
        _SPARK_TICKS,
        "UNIX_MICROS({x})",
        10**6,
        wall=f"TIMESTAMPADD(MICROSECOND, UNIX_MICROS(FROM_UTC_TIMESTAMP({{x}}, {{zone}})), {_SPARK_1970})",
        instant=f"TO_UTC_TIMESTAMP(TIMESTAMP_MICROS({_SPARK_TICKS}), {{zone}})",
        naive_type="TIMESTAMP_NTZ",
        zoned_shift="TIMESTAMP_MICROS(UNIX_MICROS({x}) {sign} {micros})",
        days="UNIX_DATE(CAST({x} AS DATE))",
    ),
    {
        "count_distinct": _DISTINCT,
        "quantile": "PERCENTILE({value}, {parameter})",
        "last_k": "CASE WHEN COUNT({value}) > 0 THEN SLICE(SORT_ARRAY("
        f"COLLECT_LIST(STRUCT({{time}} AS t, {{value}} AS v)) {_PRESENT}, FALSE), 1, {{parameter}}).v END",
    },
    costly_windows=True,
)
_BIGQUERY = Target(
    "bigquery",
    Times(
        "DATETIME_ADD({x}, INTERVAL {signed} {UNIT})",
        "UNIX_MICROS(TIMESTAMP({x}, 'UTC'))",
        "UNIX_MICROS({x})",
        10**6,
        wall="DATETIME({x}, {zone})",
        instant="TIMESTAMP({x}, {zone})",
        naive_type="DATETIME",
        midnight="DATETIME_TRUNC({x}, DAY)",
        plain="CAST({x} AS DATETIME)",
        zoned_shift="TIMESTAMP_ADD({x}, INTERVAL {signed} {UNIT})",
    ),
    {
        "count_distinct": _DISTINCT,
        "last_k": f"ARRAY_AGG({{value}} IGNORE NULLS {_NEWEST_FIRST} LIMIT {{parameter}})",
    },
    double="FLOAT64",
    whole="INT64",
    tile="CAST(FLOOR({x}) AS INT64)",  # BigQuery cannot partition a window by a float.
)
_SNOWFLAKE = Target(
    "snowflake",
    Times(
        "DATEADD({unit}, {signed}, {x})",
        _SNOWFLAKE_TICKS,
        _SNOWFLAKE_TICKS,
        10**9,
        wall="CAST(CONVERT_TIMEZONE({zone}, {x}) AS TIMESTAMP_NTZ)",
        instant="TO_TIMESTAMP_LTZ(DATE_PART(epoch_nanosecond, CONVERT_TIMEZONE({zone}, 'UTC', {x})), 9)",
        naive_type="TIMESTAMP_NTZ",
        midnight="DATE_TRUNC('day', {x})",
    ),
    {
        "count_distinct": _DISTINCT,
        "quantile": _PERCENTILE,
        "last_k": "CASE WHEN COUNT({value}) > 0 THEN "
        f"ARRAY_SLICE(ARRAY_AGG({{value}}) WITHIN GROUP ({_NEWEST_FIRST}), 0, {{parameter}}) END",
    },
    names_windows=False,
)
_TRINO = Target(
    "trino",
    Times(
        "{x} {sign} INTERVAL '{count}' {UNIT}",
        "TO_UNIXTIME(WITH_TIMEZONE(CAST({x} AS TIMESTAMP(6)), 'UTC'))",
        "TO_UNIXTIME({x})",
        1,
        wall="CAST(AT_TIMEZONE({x}, {zone}) AS TIMESTAMP(6))",
        instant="WITH_TIMEZONE(CAST({x} AS TIMESTAMP(6)), {zone})",
        naive_type="TIMESTAMP(6)",
        midnight="DATE_TRUNC('day', {x})",
    ),
    {
        "count_distinct": _DISTINCT,
        "last_k": f"SLICE(ARRAY_AGG({{value}} {_NEWEST_FIRST}) {_PRESENT}, 1, {{parameter}})",
    },
    has_groups=True,
)
TARGETS = {target.name: target for target in (_DUCKDB, _POSTGRES, _SPARK, _BIGQUERY, _SNOWFLAKE, _TRINO)}
TARGETS["databricks"] = _SPARK


def target_named(dialect: str) -> Target:
    if target := TARGETS.get(dialect_named(dialect)):
        return target
    choices = ", ".join(sorted(TARGETS))
    raise PitlintError(f"pitlint reads {dialect}, but has no exact way to write it. Choose one of {choices}.")
