"""Hive, and what Spark and MaxCompute have from it."""

from pitlint.sql.dialects.record import Dates, Dialect, Guessing, Queries, Spelling, Values

FORMS = """date_sub/plain date_add/plain datediff/plain add_months months_between unix_timestamp from_unixtime
    date_format to_date"""
VALUES = Values(
    cast_to_whole="truncate",
    rounds_floats="as_written",
    bad_logarithm="null",
    bad_root="ieee",
    decimal="DECIMAL(10, 0)",
    substring_start="CASE WHEN {n} < 0 THEN {size} + {n} + 1 WHEN {n} = 0 THEN 1 ELSE {n} END",
    like_escapes=True,
    quantile_interpolates=True,
    functions_take_text=True,
    dates_are_often_text=True,
    sunday=1,
)

DIALECT = Dialect(
    guessing=Guessing(without_sign=True, backticks=True, forms=FORMS),
    dates=Dates(shifts_drop_time=True, to_date_keeps_time=True),
    spelling=Spelling(
        day_shift="DATE_{VERB}({x}, {count})",
        date="TO_DATE({x})",
        epoch="UNIX_TIMESTAMP({x})",
        yyyymmdd="DATE_FORMAT({x}, 'yyyyMMdd')",
    ),
    queries=Queries(has_filter=False, lateral=None, range_offsets="numbers", lists_skip_nulls=True),
    values=VALUES,
)
