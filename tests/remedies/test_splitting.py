from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from pitlint import PitlintError, TimeSplit
from pitlint.demos.loans import loans

START = pd.Timestamp("2025-01-01")


def folds(splitter, table, **options):
    return [(list(train), list(test)) for train, test in splitter.split(table, **options)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 12), st.none() | st.integers(0, 30)), max_size=40),
    st.integers(1, 4),
    st.integers(0, 3),
)
def test_folds_match_brute_force(rows, count, gap):
    """Uneven panels, and a gap in days rather than rows."""
    rows = [*rows, *((day, None) for day in (-9, 1, 2, 3, 4))]
    table = pd.DataFrame({"at": [START + timedelta(day) for day, _ in rows], "who": [who for _, who in rows]})
    result = folds(TimeSplit("at", count, gap=f"{gap}d", group="who"), table)
    assert len(result) == count
    for train, test in result:
        first, last = min(rows[i][0] for i in test), max(rows[i][0] for i in test)
        tested = {rows[i][1] for i in test} - {None}
        assert test == [i for i, (day, _) in enumerate(rows) if first <= day <= last]
        assert train == [
            i for i, (day, who) in enumerate(rows) if day + max(gap, 1) <= first and who not in tested
        ]
    tested_rows = [i for _, test in result for i in test]
    begin = min(rows[i][0] for i in tested_rows)
    assert sorted(tested_rows) == [i for i, (day, _) in enumerate(rows) if day >= begin]


def test_even_rows_split_as_in_scikit_learn():
    table = np.zeros((60, 1))
    assert folds(TimeSplit(np.arange(60), 5, gap=3), table) == folds(TimeSeriesSplit(5, gap=2), table)


def test_every_spelling_of_time_gives_the_same_folds():
    days = pd.date_range(START, periods=40)
    expected = folds(TimeSplit(days, 2, gap="1w"), days)
    for times in (days.date, days.strftime("%Y-%m-%d"), days.tz_localize("Asia/Tokyo"), days.as_unit("ns")):
        assert folds(TimeSplit(times, 2, gap=timedelta(7)), days) == expected
    assert folds(TimeSplit("at", 2, gap="7d"), pl.DataFrame({"at": days.to_numpy()})) == expected


def test_a_month_is_a_calendar_month():
    times = ["2025-01-31", "2025-02-01", "2025-02-28", "2025-02-28"]
    assert folds(TimeSplit(times, 1, gap="1mo"), times) == [([0], [2, 3])]


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_can_drive_it(routing):
    table = loans(rows=1500).honest
    model = make_pipeline(make_column_transformer(("passthrough", ["bureau_score"])), LogisticRegression())
    by_column = TimeSplit("applied_at", 3, gap="30d", group="customer_id")
    scores = cross_val_score(model, table, table.defaulted, cv=by_column, scoring="roc_auc")
    search = GridSearchCV(
        model, {"logisticregression__C": [1.0]}, cv=TimeSplit("applied_at", 3, gap="30d"), scoring="roc_auc"
    )
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(table, table.defaulted, groups=table.customer_id)
    assert search.best_score_ == pytest.approx(scores.mean())


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        (TimeSplit("tim"), "Did you mean `time`"),
        (TimeSplit("time", 4), "need 5 different times"),
        (TimeSplit("time", 2, gap="1y"), "no training rows"),
        (TimeSplit("time", 2, gap=3), "take a duration"),
        (TimeSplit("time", 2, gap=timedelta(-1)), "negative"),
        (TimeSplit("time", 2, group="who"), "Every group"),
        (TimeSplit([1, 2, 3, 4], 2, gap="1d"), "take a number"),
        (TimeSplit([1, 2, 3], 2), "4 rows, but 3"),
        (TimeSplit([1, 2, None, 4], 2), "missing"),
        (TimeSplit(["01/02/2025"] * 4, 2), "ISO 8601"),
    ],
)
def test_bad_input_is_named(splitter, message):
    with pytest.raises(PitlintError, match=message):
        folds(splitter, pd.DataFrame({"time": pd.date_range(START, periods=4), "who": "a"}))
