"""What fix has to write differently for Oracle."""

import pytest

import pitlint
from tests.dialects.shop import SAMPLES, TABLES, codes, fixed

TOTALS = "SELECT user_id, SUM(amount) f FROM payments{} GROUP BY user_id"
MARKED = (
    "SELECT s.sample_id, SUM(p.amount) f FROM samples s, payments p "
    "WHERE p.user_id(+) = s.user_id GROUP BY s.sample_id"
)


def test_a_new_table_alias_has_no_as():
    sql = f"WITH t AS ({TOTALS.format('')}) SELECT sample_id, f FROM samples LEFT JOIN t USING (user_id)"
    assert "FROM samples) s JOIN payments" in fixed(sql, "oracle")
    assert "FROM samples) AS s JOIN payments" in fixed(sql, "postgres")


@pytest.mark.parametrize("dialect", ["oracle", "trino"])
@pytest.mark.parametrize(
    ("cutoff", "literal"),
    [("2025-01-15", "2025-01-15 00:00:00"), ("2025/01/15T09:30", "2025-01-15 09:30:00")],
)
def test_a_literal_cutoff_is_a_timestamp(dialect, cutoff, literal):
    sql = fixed(TOTALS.format(""), dialect, cutoff)
    assert sql == TOTALS.format(f" WHERE paid_at <= TIMESTAMP '{literal}'")
    assert codes(sql, dialect, cutoff) == []


@pytest.mark.parametrize(("name", "text"), [("q.sql", MARKED), ("q.py", f'run("{MARKED}")\n')])
def test_a_marked_outer_join_gets_a_reason_and_no_suggestion(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    result = pitlint.fix(tmp_path / name, config={"tables": TABLES, "samples": SAMPLES}, dialect="oracle")
    [left] = result.left
    assert "(+)" in left.reason
    assert (left.suggestion, result.changed) == ("", False)
