import pytest

from pitlint.sql.dates.meaning import parse_moment, read_interval
from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.functions import aggregate_name
from tests.sql.readings import expression, meaning, show

MEANINGS = """
duckdb     | x - interval 30 day                          | x - 30 day
duckdb     | x - interval (n) day                         | x - (n) day
duckdb     | interval '1' hour + x                        | x + 1 hour
duckdb     | x - to_days(n)                               | x - n day
duckdb     | x - interval '{n} days'                      | x - :n day
duckdb     | x - interval '{n}' day                       | x - :n day
duckdb     | x - interval {n} day                         | x - :n day
duckdb     | x - interval '1.5 hours'                     | x - 1.5 hour
duckdb     | x + interval '-2 days'                       | x - 2 day
duckdb     | date_diff('day', a, b)                       | days crossed a..b
duckdb     | date_sub('day', a, b)                        | days elapsed a..b
duckdb     | date_trunc('month', day)                     | month(day)
duckdb     | time_bucket(interval 1 hour, x)              | hour(x)
duckdb     | strftime(x, '%Y-%m-01')                      | month(x)
duckdb     | strftime(x, '%d')                            | None
duckdb     | strftime(x, '%d/%m/%Y')                      | None
duckdb     | strptime('31.01.2025', '%d.%m.%Y')           | 2025-01-31
duckdb     | epoch_ms(x)                                  | milliseconds(x)
duckdb     | to_timestamp(x)                              | from_seconds(x)
duckdb     | make_date(2025, 1, 31)                       | 2025-01-31
duckdb     | make_date(2025, 2, 31)                       | None
duckdb     | today()                                      | day(now)
duckdb     | '{d} 23:59:59'                               | :d + 86399 second
duckdb     | timestamp '{d} 00:00:00'                     | :d
duckdb     | last_day(x)                                  | month(x) + 1 month - 1 day
duckdb     | a - b                                        | None
duckdb     | a + 3                                        | None
duckdb     | 20250131                                     | None
duckdb     | month(x)                                     | None
postgres   | x - interval '1 day 2 hours'                 | x - 1 day - 2 hour
postgres   | x - interval '01:30:00'                      | x - 1 hour - 30 minute - 0 second
postgres   | x - '30 days'::interval                      | x - 30 day
postgres   | x - n * interval '1 day'                     | x - n day
postgres   | x - (n || ' days')::interval                 | x - n day
postgres   | x - make_interval(days => 3)                 | x - 3 day
postgres   | extract(epoch from a - b)                    | seconds(a - b)
postgres   | date_part('day', a - b)                      | days elapsed b..a
postgres   | extract(day from x - interval '1 day')       | None
postgres   | extract(year from age(a, b))                 | years elapsed b..a
postgres   | extract(day from age(a, b))                  | None
postgres   | to_char(x, 'YYYY-MM')                        | month(x)
postgres   | to_char(x, 'YYYY-MM-DD HH24:MI:SS')          | x
postgres   | 'now'::timestamp(3)                          | now
postgres   | x at time zone 'UTC'                         | x
redshift   | dateadd(d, -1, sysdate)                      | now - 1 day
spark      | date_sub(x, 30)                              | day(x) - 30 day
spark      | add_months(x, -6)                            | day(x) - 6 month
spark      | x - interval 1 day 2 hours                   | x - 1 day - 2 hour
spark      | datediff(a, b)                               | days crossed b..a
spark      | datediff(day, a, b)                          | days elapsed a..b
spark      | date_format(x, 'yyyyMMdd')                   | day(x)
spark      | date_format(x, 'yyyy-mm-dd')                 | None
spark      | from_unixtime(x, 'yyyy-MM-dd')               | day(from_seconds(x))
spark      | unix_timestamp()                             | seconds(now)
databricks | trunc(x, 'MM')                               | month(x)
hive       | dateadd(to_date(x, 'yyyymmdd'), -7, 'dd')    | day(x) - 7 day
hive       | substr(x, 1, 7)                              | month(x)
hive       | substr(x, 6, 2)                              | None
hive       | regexp_replace(x, '-', '')                   | x
maxcompute | datediff(a, b, 'mm')                         | months crossed b..a
maxcompute | to_char(datetrunc(getdate(), 'dd'), 'yyyymmdd') | day(day(now))
bigquery   | date_sub(x, interval @n day)                 | x - :n day
bigquery   | date_diff(a, b, day)                         | days elapsed b..a
bigquery   | timestamp_diff(a, b, hour)                   | hours elapsed b..a
bigquery   | date_trunc(day, month)                       | month(day)
bigquery   | date_trunc(x, week(monday))                  | week(x)
bigquery   | format_date('%Y%m%d', x)                     | day(x)
bigquery   | parse_date('%Y%m%d', x)                      | day(x)
bigquery   | timestamp_micros(x)                          | from_microseconds(x)
bigquery   | date(x, 'Asia/Tokyo')                        | day(x)
bigquery   | current_datetime()                           | now
snowflake  | dateadd(m, 5, x)                             | x + 5 minute
snowflake  | datediff('day', a, b)                        | days crossed a..b
snowflake  | date_part(epoch_second, x)                   | seconds(x)
snowflake  | to_timestamp(x, 3)                           | from_milliseconds(x)
snowflake  | convert_timezone('UTC', x)                   | x
mysql      | date_sub(now(), interval 30 day)             | now - 30 day
mysql      | timestampdiff(hour, a, b)                    | hours elapsed a..b
mysql      | to_days(x)                                   | days(day(x))
mysql      | left(x, 10)                                  | day(x)
sqlite     | date(x, '-7 day')                            | day(x - 7 day)
sqlite     | datetime('now', 'start of month', '+1 month') | month(now) + 1 month
sqlite     | date(x, '-' || n || ' days')                 | day(x - n day)
sqlite     | date(x, '-{n} days')                         | day(x - :n day)
sqlite     | date(x, 'weekday 0')                         | None
sqlite     | julianday(x)                                 | days(x)
sqlite     | cast(strftime('%s', x) as integer)           | seconds(x)
sqlite     | datetime(x, 'unixepoch')                     | from_seconds(x)
trino      | date_add('day', -3, x)                       | x - 3 day
athena     | date_diff('day', a, b)                       | days elapsed a..b
tsql       | dateadd(m, -1, getdate())                    | now - 1 month
tsql       | dateadd(month, datediff(month, 0, x), 0)     | month(x)
tsql       | datefromparts(year(x), month(x), 1)          | month(x)
tsql       | convert(date, x)                             | day(x)
tsql       | convert(char(6), x, 112)                     | month(x)
tsql       | convert(varchar, x, 101)                     | None
tsql       | eomonth(x, -1)                               | month(x - 1 month) + 1 month - 1 day
"""


@pytest.mark.parametrize("row", MEANINGS.strip().splitlines())
def test_meaning(row):
    dialect, sql, expected = map(str.strip, row.split(" | "))
    assert str(meaning(sql, dialect)) == expected


@pytest.mark.parametrize("dialect", DIALECTS)
def test_standard_spellings_read_alike_everywhere(dialect):
    assert meaning("current_timestamp", dialect) == "now"
    assert meaning("cast(x as date)", dialect) == ("x" if DIALECTS[dialect].dates.date_has_time else "day(x)")
    assert meaning("date_add()", dialect) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "2025-01-31") for text in ("2025-01-31", "20250131", "2025/1/31")),
        ("2025-01-31T09:30:00Z", "2025-01-31 09:30:00"),
        ("2025-01-31 09:30+08:00", "2025-01-31 01:30:00"),
        ("20250131093000", "2025-01-31 09:30:00"),
        *((text, None) for text in ("2025-02-30", "12340101", "01/02/2025", "2025", "0001-01-01 00:00+09")),
    ],
)
def test_moments(text, expected):
    assert show(parse_moment(text), "duckdb") == expected


def test_frame_bound():
    window = expression("sum(v) over (order by x range interval '7 days' preceding)", "postgres")
    ((amount, unit),) = read_interval(window.args["spec"].args["start"], "postgres")
    assert (amount.to_py(), unit) == (7, "day")


@pytest.mark.parametrize(
    ("dialect", "sql", "name"),
    [
        ("spark", "mean(x)", "avg"),
        ("spark", "try_sum(x)", "sum"),
        ("spark", "collect_list(x)", "array_agg"),
        ("duckdb", "arg_max_null(x, y)", "arg_max"),
        ("duckdb", "count(*)", "count"),
        ("hive", "wm_concat(',', x)", "group_concat"),
        ("sqlite", "max(x, 0)", None),
        ("duckdb", "lag(x)", None),
        ("duckdb", "rank()", None),
        ("duckdb", "abs(x)", None),
    ],
)
def test_aggregate_names(dialect, sql, name):
    assert aggregate_name(expression(sql, dialect)) == name
