"""Snowflake."""

from pitlint.sql.dialects.record import Dates, Dialect, Guessing, Queries, Spelling, Syntax, Values
from pitlint.sql.dialects.writing import COUNT_DISTINCT, NEWEST_FIRST, PERCENTILE, Functions, Target, Times

DIALECT = Dialect(
    guessing=Guessing(
        without_sign=True,
        forms="""dateadd/first datediff/first dateadd/quoted datediff/quoted timestampdiff/first add_months
        months_between getdate to_char to_date""",
    ),
    syntax=Syntax(line_comment="--|//", stages=True, declares_in_lists=True),
    dates=Dates(clocks={"getdate()": "TIMESTAMP", "sysdate()": "TIMESTAMP", "systimestamp": "TIMESTAMPTZ"}),
    spelling=Spelling(
        interval="INTERVAL '{count} {units}'",
        shift="DATEADD({unit}, {signed}, {x})",
        epoch="DATE_PART(epoch_second, {x})",
    ),
    queries=Queries(
        has_filter=False,
        has_qualify=True,
        lateral=None,
        star_exclusion="EXCLUDE",
        implicit_recursion=True,
        lists_skip_nulls=True,
    ),
    values=Values(frames_default_to_partition=True, subtracts_dates=True, add_months_keeps_month_end=True),
    target=Target(
        name="snowflake",
        times=Times(
            ticks="DATE_PART(epoch_nanosecond, {x})",
            per_second=10**9,
            wall="CAST(CONVERT_TIMEZONE({zone}, {x}) AS TIMESTAMP_NTZ)",
            instant="TO_TIMESTAMP_LTZ(DATE_PART(epoch_nanosecond, CONVERT_TIMEZONE({zone}, 'UTC', {x})), 9)",
            naive_type="TIMESTAMP_NTZ",
            midnight="DATE_TRUNC('day', {x})",
        ),
        functions=Functions(
            micros="DATE_PART(epoch_microsecond, {x})",
            elapsed="TRUNC(CAST(DATEDIFF(microsecond, {a}, {b}) AS DOUBLE) / {micros})",
            boundaries="DATEDIFF({unit}, {a}, {b})",
            weekday="MOD(DAYOFWEEKISO({x}), 7)",
            quotient="(({a} - MOD({a}, {b})) / {b})",
            rounds_decimals=True,
        ),
        holistic={
            "count_distinct": COUNT_DISTINCT,
            "quantile": PERCENTILE,
            "last_k": "CASE WHEN COUNT({value}) > 0 THEN "
            f"ARRAY_SLICE(ARRAY_AGG({{value}}) WITHIN GROUP ({NEWEST_FIRST}), 0, {{parameter}}) END",
        },
        folds_names="upper",
        lateral="without_limit",
        star_edits=("except_", "replace", "rename"),
        names_windows=False,
        windows_take_quantiles=False,
    ),
)
