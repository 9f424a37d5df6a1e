"""The expected meanings are those of Oracle's SQL Language Reference."""

import pytest

import pitlint
from pitlint.durations import Duration
from pitlint.sql.comments import find_comments
from pitlint.sql.dialects import spelling
from pitlint.sql.parsing import fill, parse_script
from pitlint.translation import translate
from tests.dialects.shop import codes, fixed, joined, window
from tests.sql.readings import meaning

BEFORE = "p.paid_at < s.event_time"
LATEST = "KEEP (DENSE_RANK LAST ORDER BY p.paid_at)"
TRAILING = "SELECT s.sample_id, {} OVER (ORDER BY s.event_time RANGE BETWEEN {}) f FROM samples s"
MARKED = "SELECT s.sample_id, SUM(p.amount) f FROM {} WHERE p.user_id(+) = s.user_id{} GROUP BY s.sample_id"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("TRUNC(SYSDATE)", "day(now)"),
        ("TRUNC(x, 'MM')", "month(x)"),
        ("TRUNC(x, 'DD')", "day(x)"),
        ("TRUNC(x, 'DAY')", "week(x)"),
        ("TRUNC(x, 'HH24')", "hour(x)"),
        ("TRUNC(a / 12)", None),
        ("TRUNC(a, 2)", None),
        ("TRUNC(MONTHS_BETWEEN(a, b))", None),
        ("CAST(x AS DATE)", "x"),
        ("amount - 30", None),
        ("ADD_MONTHS(x, -3)", "x - 3 month"),
        ("x - NUMTODSINTERVAL(2, 'DAY')", "x - 2 day"),
        ("x + NUMTOYMINTERVAL(n, 'YEAR')", "x + n year"),
        ("x - INTERVAL '365' DAY(3)", "x - 365 day"),
        ("DATE '2025-01-31'", "day(2025-01-31)"),
        ("TIMESTAMP '2025-01-31 09:30:00'", "2025-01-31 09:30:00"),
        ("TO_DATE('31-JAN-2025', 'DD-MON-YYYY')", "2025-01-31"),
        ("TO_DATE(x, 'YYYY-MM-DD')", "day(x)"),
        ("TO_DATE(x, 'YYYY-MM-DD HH24:MI:SS')", "x"),
        ("TO_CHAR(x, 'YYYYMM')", "month(x)"),
        ("TO_CHAR(x, 'DD-MON-YYYY')", None),
    ],
)
def test_what_a_date_expression_means(sql, expected):
    assert meaning(sql, "oracle") == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (joined(on=f"{BEFORE} AND p.paid_at >= s.event_time - 30"), "[t-30d, t)"),
        (joined(on="p.paid_at < s.event_time - 1/24"), "(-inf, t-1h)"),
        (joined(on="p.paid_at < TRUNC(s.event_time) - 1"), "(-inf, t-1d)"),
        (joined(on="s.event_time - p.paid_at BETWEEN 0 AND 30"), "[t-30d, t]"),
        (joined(on="(s.event_time - p.paid_at) * 24 >= 2"), "(-inf, t-2h]"),
        (joined(on="p.paid_at < TRUNC(s.event_time, 'HH24') - 1"), "(-inf, t-1d)"),
        (TRAILING.format("SUM(s.amount)", "30 PRECEDING AND 1 PRECEDING"), "[t-30d, t-1d]"),
        (
            f"""SELECT s.sample_id, x.* FROM samples s OUTER APPLY (SELECT * FROM (SELECT p.amount f
            FROM payments p WHERE p.user_id = s.user_id AND {BEFORE} ORDER BY p.paid_at DESC)
            WHERE ROWNUM = 1) x""",
            "(-inf, t)",
        ),
        (joined(f"MAX(p.amount) {LATEST}", BEFORE), "(-inf, t)"),
        (MARKED.format("samples s, payments p", " AND p.paid_at(+) < s.event_time"), "(-inf, t)"),
        (MARKED.format("payments p, samples s", " AND p.paid_at(+) < s.event_time"), "(-inf, t)"),
    ],
)
def test_correct_queries_are_clean(sql, expected):
    assert window(sql, "oracle") == expected


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        (joined(on="TRUNC(p.paid_at) <= TRUNC(s.event_time)"), "PIT013"),
        (joined(on="TRUNC(p.paid_at, 'DAY') <= s.event_time - 2"), "PIT013"),
        (joined(on="p.paid_at < s.event_time + 1 - INTERVAL '1' HOUR"), "PIT003"),
        (joined(on="(p.paid_at + INTERVAL '1' HOUR) - s.event_time <= 1"), "PIT003"),
        (TRAILING.format("AVG(s.label)", "30 PRECEDING AND 6 PRECEDING"), "PIT019"),
        ("SELECT sample_id, ROWNUM f FROM (SELECT * FROM samples ORDER BY event_time DESC)", "PIT009"),
        (
            "WITH newest AS (SELECT * FROM payments ORDER BY paid_at DESC) "
            + joined(on=BEFORE).replace("payments", "(SELECT * FROM newest WHERE ROWNUM <= 100)"),
            "PIT011",
        ),
        ("SELECT s.sample_id, LEVEL f FROM samples s CONNECT BY PRIOR s.sample_id = s.next_id", "PIT901"),
        (joined(on="p.paid_at < SYSDATE"), "PIT004"),
        (joined(on="p.paid_at < DATE '2025-01-31'"), "PIT001"),
        (joined(f"COUNT(*) {LATEST}"), "PIT002"),
        # A later row still wins the rank, and makes these NULL.
        (joined(f"MAX(CASE WHEN {BEFORE} THEN p.amount END) {LATEST}"), "PIT002"),
        (joined(f"SUM(CASE WHEN {BEFORE} THEN p.amount END) {LATEST}"), "PIT002"),
        (MARKED.format("samples s, payments p", ""), "PIT002"),
        # In an inner join, the two conditions on `c` would bound `p`.
        (
            """SELECT s.sample_id, SUM(p.amount) f FROM samples s, payments p, scores c
            WHERE p.user_id = s.user_id AND c.user_id(+) = p.user_id
              AND c.scored_at(+) > p.paid_at AND c.scored_at(+) < s.event_time GROUP BY s.sample_id""",
            "PIT002",
        ),
        (MARKED.format("samples s, payments p", " AND paid_at(+) < s.event_time"), "PIT901"),
    ],
)
def test_leaks_are_found(sql, code):
    assert codes(sql, "oracle") == [code]


def test_a_frame_of_labels_counts_days():
    assert codes(TRAILING.format("AVG(s.label)", "30 PRECEDING AND 7 PRECEDING"), "oracle") == []


def test_connect_by_may_generate_rows():
    assert not parse_script("SELECT LEVEL n FROM dual CONNECT BY LEVEL <= 12", dialect="oracle").problems


def test_fix_writes_oracle():
    sql = "SELECT s.sample_id, (SELECT COUNT(*) FROM daily d WHERE d.user_id = s.user_id{}) f FROM samples s"
    assert fixed(sql.format(""), "oracle") == sql.format(" AND d.dt < TRUNC(s.event_time)")
    since = f"{BEFORE} AND p.paid_at > {{}} - 30"
    assert fixed(joined(on=since.format("SYSDATE")), "oracle") == joined(on=since.format("s.event_time"))
    assert spelling.shift("x", Duration.parse("12mo"), -1, "oracle") == "ADD_MONTHS(x, -12)"


def test_fix_ends_a_frame_before_labels_that_are_not_known_yet():
    sql = fixed("SELECT s.sample_id, AVG(s.label) OVER (PARTITION BY s.user_id) f FROM samples s", "oracle")
    assert "AND NUMTODSINTERVAL(7, 'DAY') PRECEDING" in sql
    assert codes(sql, "oracle") == []
    assert codes(sql.replace("(7,", "(6,"), "oracle") == ["PIT019"]


def test_fix_does_not_turn_an_outer_join_into_an_inner_one():
    assert "p.paid_at <" not in fixed(MARKED.format("samples s, payments p", ""), "oracle")


def test_fix_gives_no_order_to_a_window_that_takes_none():
    sql = """SELECT s.sample_id, MAX(s.amount) KEEP (DENSE_RANK LAST ORDER BY s.event_time)
        OVER (PARTITION BY s.user_id) f FROM samples s"""
    assert codes(sql, "oracle") == ["PIT008"]
    assert fixed(sql, "oracle") == sql


def test_substitution_variables_and_alternative_quotes():
    sql = "SELECT q'[it's -- &no]' FROM t WHERE a < '&day' AND b = &n AND c = 'R&D' -- why"
    assert fill(sql, "<text>", "oracle", {"day": "2025-01-31", "n": 3}).text == (
        "SELECT q'[it's -- &no]' FROM t WHERE a < '2025-01-31' AND b = 3 AND c = 'R&D' -- why"
    )
    assert [comment.text for comment in find_comments(sql, "oracle")] == ["why"]


def test_it_is_guessed_only_from_its_own_syntax():
    assert parse_script(joined(f"MAX(p.amount) {LATEST}")).dialect == "oracle"
    assert parse_script(MARKED.format("samples s, payments p", "")).dialect == "oracle"
    assert parse_script("SELECT ADD_MONTHS(TRUNC(SYSDATE), 1) FROM t").dialect != "oracle"


def test_it_is_not_translated():
    with pytest.raises(pitlint.PitlintError, match="does not translate"):
        translate(parse_script("SELECT a || '' FROM t", dialect="oracle"), "duckdb")
