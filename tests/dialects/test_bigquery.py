"""BigQuery's differences of times, which follow the types of their arguments."""

import pytest

from pitlint.sql.dates.meaning import read_time
from pitlint.sql.syntax.trees import parse_as_written


@pytest.mark.parametrize(
    ("sql", "counts_boundaries"),
    [
        ("DATE_DIFF(a, b, DAY)", False),
        ("DATE_DIFF(a, b, MONTH)", True),
        ("DATE_DIFF(CURRENT_DATE(), b, DAY)", True),
        ("DATE_DIFF(DATETIME(a), b, DAY)", True),
        ("DATETIME_DIFF(a, b, DAY)", True),
        ("DATETIME_DIFF(CURRENT_TIMESTAMP(), b, DAY)", False),
        ("TIMESTAMP_DIFF(a, b, HOUR)", False),
        ("TIMESTAMP_DIFF(a, CAST(b AS DATETIME), HOUR)", True),
    ],
)
def test_timestamps_are_whole_units_apart(sql, counts_boundaries):
    assert read_time(parse_as_written(sql, "bigquery"), "bigquery").counts_boundaries is counts_boundaries
