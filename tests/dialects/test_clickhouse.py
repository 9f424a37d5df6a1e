import pytest
from sqlglot import exp

from pitlint.sql.parsing import fill, parse_script
from tests.dialects.shop import codes, fixed, joined, window
from tests.sql.readings import meaning

BEFORE = "p.paid_at < s.event_time"
TOTALS = "SELECT user_id, sum(amount) AS f FROM payments {} GROUP BY user_id"
SCORE = "SELECT s.sample_id, c.score AS f FROM samples s {} ON s.user_id = c.user_id"
NEIGHBOUR = """SELECT s.sample_id, {}(s.amount) OVER (PARTITION BY s.user_id ORDER BY s.event_time
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS f FROM samples s"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("toDate(x)", "day(x)"),
        ("toDateTime64(x, 3)", "x"),
        ("toStartOfDay(now())", "day(now)"),
        ("toStartOfInterval(x, INTERVAL 1 HOUR)", "hour(x)"),
        ("toMonday(x)", "week(x)"),
        ("yesterday()", "day(now) - 1 day"),
        ("subtractDays(x, 30)", "x - 30 day"),
        ("addMonths(x, n)", "x + n month"),
        ("addHours(day, 1)", "day + 1 hour"),
        ("date_sub(DAY, 3, x)", "x - 3 day"),
        ("date_sub(toDate(x), 3)", "day(x) - 3 day"),
        ("date_sub(x, 3)", None),
        ("timestamp_sub(HOUR, 3, x)", "x - 3 hour"),
        ("x - toIntervalWeek(2)", "x - 2 week"),
        ("dateDiff('hour', a, b)", "hours crossed a..b"),
        ("dateDiff('m', a, b)", "months crossed a..b"),
        ("age('hour', a, b)", "hours elapsed a..b"),
        ("toUnixTimestamp(x)", "seconds(x)"),
        ("fromUnixTimestamp64Milli(n)", "from_milliseconds(n)"),
        ("toYYYYMM(x)", "months(month(x))"),
        ("formatDateTime(x, '%Y-%m-%d')", "day(x)"),
    ],
)
def test_what_a_date_expression_means(sql, expected):
    assert meaning(sql, "clickhouse") == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (joined(on=f"{BEFORE} AND p.paid_at >= subtractDays(s.event_time, 30)"), "[t-30d, t)"),
        (joined(on="toYYYYMM(p.paid_at) < toYYYYMM(s.event_time)"), "(-inf, t)"),
        (joined(f"sumIf(p.amount, {BEFORE})"), "(-inf, t)"),
        (joined(on="p.paid_at < toDate(s.event_time) - 7"), "(-inf, t-7d)"),
        (joined(on="p.paid_at < toStartOfDay(s.event_time) - 7"), "(-inf, t-7s)"),
        (joined(on="p.paid_at < toDateTime(toDate(s.event_time)) - 7"), "(-inf, t-7s)"),
        (joined(on="toStartOfWeek(p.paid_at) < toStartOfWeek(s.event_time)"), "(-inf, t)"),
        (joined(f"countIf({BEFORE})"), "(-inf, t)"),
        (joined(f"uniqExactIf(p.kind, {BEFORE})"), "(-inf, t)"),
        (joined(f"argMaxIf(p.amount, p.paid_at, {BEFORE})"), "(-inf, t)"),
        (joined(f"quantileIf(0.9)(p.amount, {BEFORE})"), "(-inf, t)"),
        (joined(f"sum(multiIf({BEFORE}, p.amount, 0))"), "(-inf, t)"),
        (SCORE.format("ASOF LEFT JOIN scores c") + " AND s.event_time > c.scored_at", "(-inf, t)"),
    ],
)
def test_correct_queries_are_clean(sql, expected):
    assert window(sql, "clickhouse") == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (joined(on="toDate(p.paid_at) <= toDate(s.event_time)"), ["PIT013"]),
        (joined(on="dateDiff('day', p.paid_at, s.event_time) BETWEEN 0 AND 7"), ["PIT013"]),
        (joined(on="p.paid_at < addHours(s.event_time, 1)"), ["PIT003"]),
        (joined(on=f"{BEFORE} AND p.paid_at >= today() - 30"), ["PIT004"]),
        (joined("sumIf(p.amount, p.kind = 1)"), ["PIT002"]),
        (joined("argMax(p.amount, p.paid_at)"), ["PIT002"]),
        (SCORE.format("ANY LEFT JOIN scores c FINAL"), ["PIT002"]),
        (
            SCORE.format("JOIN (SELECT * FROM scores FINAL ORDER BY scored_at DESC LIMIT 1 BY user_id) c"),
            ["PIT011"],
        ),
        ("WITH (SELECT avg(amount) FROM payments) AS m SELECT s.sample_id, m FROM samples s", ["PIT008"]),
        (NEIGHBOUR.format("leadInFrame"), ["PIT009"]),
        (NEIGHBOUR.format("lagInFrame"), []),
        (joined(on="toStartOfWeek(p.paid_at) < toMonday(s.event_time)"), ["PIT013"]),
        (SCORE.format("ANY LEFT JOIN scores c") + " WHERE c.scored_at < s.event_time", ["PIT002"]),
        (SCORE.format("ANY LEFT JOIN scores c") + " AND c.scored_at < s.event_time", []),
        ("SELECT s.sample_id, dictGetOrNull('scores', 'score', s.user_id) AS f FROM samples s", ["PIT002"]),
        ("SELECT s.sample_id, s.user_id IN payments AS f FROM samples s", ["PIT002"]),
        ("SELECT s.sample_id, runningDifference(s.amount) AS f FROM samples s", ["PIT901"]),
        ("SELECT s.sample_id, neighbor(s.amount, 1) AS f FROM samples s", ["PIT901"]),
    ],
)
def test_leaks_are_found(sql, expected):
    assert codes(sql, "clickhouse") == expected


def test_a_typed_parameter_can_be_the_cutoff():
    sql = TOTALS.format("FINAL PREWHERE paid_at < {day:DateTime('UTC')} WHERE kind = 1")
    assert window(sql, "clickhouse", "day") == "(-inf, t)"
    assert "paid_at < '2025-01-31' WHERE" in fill(sql, "<text>", "clickhouse", {"day": "2025-01-31"}).text


@pytest.mark.parametrize(("bound", "expected"), [("<", []), (">", ["PIT005"])])
def test_in_reads_a_cte_with_its_bounds(bound, expected):
    payers = f"WITH payers AS (SELECT user_id FROM payments WHERE paid_at {bound} {{day:DateTime}}) "
    sql = payers + TOTALS.format("WHERE paid_at < {day:DateTime} AND user_id IN payers")
    assert codes(sql, "clickhouse", "day") == expected


@pytest.mark.parametrize(("cutoff", "is_clean"), [("2025-01-10", False), ("2025-01-15", True)])
def test_the_week_of_a_literal_does_not_start_on_thursday(cutoff, is_clean):
    """That of Wednesday the 15th starts on Monday the 13th."""
    sql = TOTALS.format("WHERE paid_at < date_trunc('week', toDate('2025-01-15'))")
    assert (codes(sql, "clickhouse", cutoff) == []) == is_clean


def test_a_month_number_is_a_month():
    sql = TOTALS.format("WHERE toYYYYMM(paid_at) <= 202501")
    assert codes(sql, "clickhouse", "2025-01-15") == ["PIT013"]
    assert codes(sql, "clickhouse", "2025-02-01") == []


def test_fix_edits_the_text_as_written():
    sql = "WITH {day:DateTime} AS d " + TOTALS.format("WHERE paid_at > d - INTERVAL 3 DAY")
    assert fixed(sql, "clickhouse", "day") == sql.replace("3 DAY", "3 DAY AND paid_at <= d")
    since = f"{BEFORE} AND p.paid_at >= {{}} - 30"
    assert fixed(joined(on=since.format("today()")), "clickhouse") == joined(
        on=since.format("toDate(s.event_time)")
    )


def test_a_conditional_aggregate_has_its_own_span():
    script = parse_script("SELECT 1 + sumIf(a, b < 2 OR c) AS f FROM t", dialect="clickhouse")
    call = script.statements[0].find(exp.Filter)
    written = [script.written(node) for node in (call, call.this, call.expression.this)]
    assert written == ["sumIf(a, b < 2 OR c)", "sumIf(a, b < 2 OR c)", "b < 2 OR c"]


def test_aliases_that_double_are_not_written_out_for_ever():
    aliases = ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(60))
    [problem] = parse_script(f"WITH {aliases} SELECT a60 FROM t", dialect="clickhouse").problems
    assert "too large" in problem.message


@pytest.mark.parametrize(
    ("sql", "is_guessed"),
    [
        ("SELECT `a`, dateDiff('day', toDate(x), today()) FROM t", True),
        ("SELECT sumIf(a, b) FROM t", True),
        ("SELECT a FROM t WHERE x < {day:Date}", True),
        ("SELECT COUNTIF(b), to_date(x), todate(x) FROM t", False),
    ],
)
def test_it_is_guessed_only_from_its_own_syntax(sql, is_guessed):
    assert (parse_script(sql).dialect == "clickhouse") == is_guessed
