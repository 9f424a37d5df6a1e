"""Trino."""

from pitlint.sql.dialects.record import Dates, Dialect, Guessing, Queries, Spelling, Values
from pitlint.sql.dialects.writing import COUNT_DISTINCT, NEWEST_FIRST, PRESENT, Functions, Target, Times

_EPOCH = "TO_UNIXTIME({x})"

DIALECT = Dialect(
    guessing=Guessing(
        without_sign=True,
        forms="""date_add/quoted date_diff/quoted date_parse to_unixtime from_iso8601_timestamp from_unixtime
        date_format to_char to_date""",
    ),
    dates=Dates(
        calls={"from_unixtime": "timestamp_seconds($1)"},  # its second argument is a zone, not a format
        clocks={"now()": "TIMESTAMPTZ"},
        differences_elapse=True,
    ),
    spelling=Spelling(epoch=_EPOCH, yyyymmdd="DATE_FORMAT({x}, '%Y%m%d')"),
    queries=Queries(infers_types=False, compares_times_with_text=False),
    values=Values(fractional_epochs=True),
    target=Target(
        name="trino",
        times=Times(
            ticks="TO_UNIXTIME(WITH_TIMEZONE(CAST({x} AS TIMESTAMP(6)), 'UTC'))",
            zoned_ticks=_EPOCH,
            per_second=1,
            ticks_are_floats=True,
            wall="CAST(AT_TIMEZONE({x}, {zone}) AS TIMESTAMP(6))",
            instant="WITH_TIMEZONE(CAST({x} AS TIMESTAMP(6)), {zone})",
            naive_type="TIMESTAMP(6)",
            midnight="DATE_TRUNC('day', {x})",
        ),
        functions=Functions(
            shift="DATE_ADD('{unit}', {signed}, {x})",
            elapsed="DATE_DIFF('{unit}', {a}, {b})",
            weekday="MOD(DAY_OF_WEEK({x}), 7)",
            divides_whole=True,
            rounds_decimals=True,
            ieee_division=None,
            whole_part="TRUNCATE({x})",
        ),
        holistic={
            "count_distinct": COUNT_DISTINCT,
            "last_k": f"SLICE(ARRAY_AGG({{value}} {NEWEST_FIRST}) {PRESENT}, 1, {{parameter}})",
        },
        lateral="without_limit",
        has_aliases_in_having=False,
        has_temporary_tables=False,
        has_groups=True,
        windows_take_filter=False,
    ),
)
