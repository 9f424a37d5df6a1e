"""DuckDB, which is also the dialect that pitlint itself works in."""

from pitlint.sql.dialects.record import Dates, Dialect, Guessing, Queries, Spelling, Syntax, Values
from pitlint.sql.dialects.writing import NEWEST_FIRST, PRESENT, Functions, Target, Times

DIALECT = Dialect(
    guessing=Guessing(
        without_sign=True,
        forms="""date_sub/quoted datesub/quoted epoch epoch_ms epoch_us strptime date_add/interval
        date_add/plain date_diff/quoted datediff/quoted""",
    ),
    syntax=Syntax(bare_variables=True, untyped_parameters=True),
    dates=Dates(
        calls={"to_timestamp/1": "timestamp_seconds($1)"},
        clocks={
            "now()": "TIMESTAMPTZ",
            "get_current_timestamp()": "TIMESTAMPTZ",
            "transaction_timestamp()": "TIMESTAMPTZ",
            "current_localtimestamp()": "TIMESTAMP",
            "current_date()": "DATE",
            "today()": "DATE",
            "get_current_time()": "TIMETZ",
            "current_localtime()": "TIME",
        },
        time_words=True,
        date_sub_is_difference=True,
    ),
    spelling=Spelling(
        interval="INTERVAL {count} {UNIT}",
        day_shift="{x} {sign} {count}",
        epoch="EPOCH({x})",
        yyyymmdd="STRFTIME({x}, '%Y%m%d')",
        parameter="${name}",
    ),
    queries=Queries(
        has_qualify=True,
        has_correlated_row_in=False,
        star_exclusion="EXCLUDE",
        frames_any_aggregate=True,
        infers_types=False,
        implicit_lateral=True,
        count_if_is_sum=True,
    ),
    values=Values(
        division_by_zero="infinity",
        cast_to_whole="round_half_even",
        arg_max_skips_nulls=True,
        fractional_epochs=True,
        subtracts_dates=True,
        sunday=0,
    ),
    target=Target(
        name="duckdb",
        times=Times(ticks="EPOCH_US({x})", per_second=10**6, nanoseconds="EPOCH_NS({x})", takes_later=True),
        functions=Functions(
            widens_dates=True,
            micros="EPOCH_US({x})",
            elapsed="DATE_SUB('{unit}', {a}, {b})",
            boundaries="DATE_DIFF('{unit}', {a}, {b})",
            quotient="({a} // {b})",
            pick="ARG_{EXTREME}_NULL({a}, {b})",
        ),
        holistic={
            "count_distinct": "count(DISTINCT {value})",
            "quantile": "quantile_cont(CAST({value} AS DOUBLE), {parameter})",
            "mode": "mode({value} ORDER BY {value})",
            "last_k": f"(LIST({{value}} {NEWEST_FIRST}) {PRESENT})[:{{parameter}}]",
        },
        has_asof=True,
        has_distinct_on=True,
        has_union_by_name=True,
        star_edits=("except_", "replace", "rename"),
        has_groups=True,
        has_frame_exclusion=True,
    ),
)
