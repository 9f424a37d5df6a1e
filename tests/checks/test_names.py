"""Every command makes the same guesses from a name."""

import pytest

import pitlint
from pitlint import names
from pitlint.training import check_code


@pytest.mark.parametrize(
    ("column", "is_time"),
    [("created_on", True), ("TransactionDT", True), ("paid_at", True), ("amount", False), ("date_id", False)],
)
def test_sql_and_training_code_agree_on_what_is_a_time(column, is_time):
    code = f"a, b = train_test_split(df.sort_values('{column}'))"
    assert names.is_time(column) == is_time
    assert [found.name for found in check_code(code, "a.py")] == ["shuffled-split"] * is_time


def test_a_birth_date_does_not_date_the_rows():
    assert check_code("a, b = train_test_split(df.sort_values('birth_date'))", "a.py") == []
    assert [names.is_birth(name) for name in ("DOB", "dateofbirth", "adobe_date")] == [True, True, False]


def test_only_a_name_that_ends_as_an_id_is_surely_one():
    ids = ["id", "user_id", "LoanID", "order key", "用户ID", "Unnamed: 0", ""]
    assert list(filter(names.is_surely_id, [*ids, "thyroid", "key_count", "id_01", "n_ids", "年龄"])) == ids


@pytest.mark.parametrize(("key", "severity"), [("loan_id", "note"), ("user_id", "warning")])
def test_a_table_joined_on_the_samples_own_id_does_not_repeat_them(key, severity):
    sql = f"""
        SELECT COUNT(*) OVER (PARTITION BY l.shop ORDER BY l.made_at) AS earlier
        FROM loans l LEFT JOIN checks c ON c.{key} = l.{key}"""
    found = pitlint.lint(text=sql, samples="loans", time="made_at").findings
    assert {one.severity for one in found} == {severity}
