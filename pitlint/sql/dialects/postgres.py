"""PostgreSQL."""

from pitlint.sql.dialects.record import Dates, Dialect, Guessing, Queries, Spelling, Syntax, Values
from pitlint.sql.dialects.writing import (
    COUNT_DISTINCT,
    NEWEST_FIRST,
    PERCENTILE,
    PRESENT,
    SCALED_SHIFT,
    Functions,
    Target,
    Times,
)

_SPELLING = Spelling(interval="INTERVAL '{count} {units}'", day_shift="{x} {sign} {count}")

DIALECT = Dialect(
    aliases=("postgresql", "pg"),
    guessing=Guessing(without_sign=True, forms="date_add/interval to_char to_date"),
    syntax=Syntax(declares_in_lists=True, bare_variables=True),
    dates=Dates(
        calls={"to_timestamp/1": "timestamp_seconds($1)"},
        clocks=dict.fromkeys(
            ("now()", "transaction_timestamp()", "statement_timestamp()", "clock_timestamp()"), "TIMESTAMPTZ"
        ),
        time_words=True,
    ),
    spelling=_SPELLING,
    queries=Queries(infers_types=False),
    values=Values(
        cast_to_whole="round_half_even",
        ratio_type="DECIMAL",
        fractional_epochs=True,
        fractional_intervals=True,
        subtracts_dates=True,
        sunday=0,
    ),
    target=Target(
        name="postgres",
        times=Times(ticks=_SPELLING.epoch, per_second=1, takes_later=True),
        functions=Functions(
            shift=SCALED_SHIFT,
            widens_dates=True,
            elapsed="CAST(DIV(EXTRACT(EPOCH FROM {b}) - EXTRACT(EPOCH FROM {a}), {seconds}) AS BIGINT)",
            day_boundaries="(CAST({b} AS DATE) - CAST({a} AS DATE))",
            date_part="CAST(EXTRACT({UNIT} FROM {x}) AS INTEGER)",
            divides_whole=True,
            rounded_type="NUMERIC",
            pick=None,
        ),
        holistic={
            "count_distinct": COUNT_DISTINCT,
            "quantile": PERCENTILE,
            "last_k": f"(ARRAY_AGG({{value}} {NEWEST_FIRST}) {PRESENT})[:{{parameter}}]",
        },
        double="DOUBLE PRECISION",
        folds_names="lower",
        longest_name=63,
        byte_collation='"C"',
        has_boolean_extremes=False,
        casts_booleans_to_bigint=False,
        has_distinct_on=True,
        has_aliases_in_having=False,
        has_row_values=True,
        replaces_tables=False,
        has_groups=True,
        has_frame_exclusion=True,
        windows_take_distinct=False,
        windows_take_quantiles=False,
        has_ignore_nulls=False,
        lag_ignores_nulls=False,
    ),
)
