from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pitlint import PastTargetEncoder, PitlintError, TimeSplit

START = pd.Timestamp("2025-01-01")
ROWS = st.lists(
    st.tuples(st.integers(0, 8), st.sampled_from(["a", "b", "c", None]), st.sampled_from([0, 1, 7.5, None])),
    min_size=1,
    max_size=25,
)


def table(rows):
    return pd.DataFrame({"at": [START + timedelta(row[0]) for row in rows], "shop": [row[1] for row in rows]})


def brute_force(training, day, shop, delay, smooth):
    known = [row for row in training if row[0] + delay <= day and row[0] < day and row[2] is not None]
    prior = sum(row[2] for row in known) / len(known) if known else -1
    own = [row[2] for row in known if row[1] == shop]
    return (sum(own) + smooth * prior) / (len(own) + smooth) if own else prior


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS, ROWS, st.integers(0, 3), st.sampled_from([0, 2.5]))
def test_values_match_brute_force(training, later, delay, smooth):
    training = [*training, (4, "a", 1)]
    encoder = PastTargetEncoder("at", label_delay=f"{delay}d", smooth=smooth, initial=-1)
    fitted = encoder.fit_transform(table(training), [row[2] for row in training])
    for rows, result in ((training, fitted), (later, encoder.transform(table(later)))):
        expected = [brute_force(training, day, shop, delay, smooth) for day, shop, _ in rows]
        assert list(result["shop"]) == pytest.approx(expected)


@parametrize_with_checks([PastTargetEncoder(0, label_delay=0)])
def test_scikit_learn_conventions(estimator, check):
    is_old = Version(sklearn.__version__) < Version("1.9")
    if is_old and check.func.__name__ == "check_positive_only_tag_during_fit":
        pytest.skip("the check itself fails, on subtracting a mean from whole numbers")
    check(estimator)


def test_other_columns_and_the_index_pass_through():
    frame = table([(0, "a"), (1, "a"), (2, "a")]).assign(note=["x", "y", "z"]).set_axis([7, 7, 3])
    encoder = PastTargetEncoder("at", label_delay=0, columns=["shop"], smooth=0)
    result = encoder.fit_transform(frame, ["yes", "no", "no"])
    assert result.to_dict("list") == {"shop": [0.5, 1, 0.5], "note": ["x", "y", "z"]}
    assert list(result.index) == [7, 7, 3]
    assert list(frame["shop"]) == ["a"] * 3
    assert list(encoder.transform(pl.from_pandas(frame))["shop"]) == [0.5, 1, 0.5]


@pytest.mark.parametrize(("effect", "low", "high"), [(0, 0.45, 0.55), (2, 0.7, 1)])
def test_a_pipeline_finds_real_signal_and_no_other(effect, low, high):
    random = np.random.default_rng(0)
    shops = random.integers(300, size=4000)
    labels = effect * random.normal(size=300)[shops] + random.normal(size=4000) > 0
    frame = table(list(zip(random.integers(400, size=4000).tolist(), shops, strict=True)))
    encode = make_column_transformer((PastTargetEncoder("at", label_delay="7d"), ["at", "shop"]))
    model = make_pipeline(encode, LogisticRegression()).set_output(transform="pandas")
    assert low < cross_val_score(model, frame, labels, cv=TimeSplit("at", 3), scoring="roc_auc").mean() < high


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"columns": ["shops"]}, [0, 1, 0], "Did you mean `shop`"),
        ({"smooth": -1}, [0, 1, 0], "smooth"),
        ({}, ["a", "b", "c"], "two classes"),
        ({}, [0, 1, np.inf], "infinite"),
        ({}, [None] * 3, "no label"),
    ],
)
def test_bad_input_is_named(options, labels, message):
    with pytest.raises(PitlintError, match=message):
        PastTargetEncoder("at", label_delay=0, **options).fit(table([(0, "a")] * 3), labels)
