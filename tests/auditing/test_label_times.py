"""The audit, `TimeSplit` and `PastTargetEncoder` against the oracle, on times around month ends."""

from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest

import pitlint
from pitlint.auditing.evidence.sides import time_overlap
from pitlint.auditing.loading import load
from pitlint.auditing.overlap import count_in_memory
from pitlint.auditing.request import AuditRequest
from pitlint.auditing.splits import TEST, TRAIN, time_split
from pitlint.config import TableSource, resolve_config
from tests.oracle.clock import time_of
from tests.oracle.known import Moment

DAYS = {(2023, 12): [31], (2024, 1): [28, 29, 30, 31], (2024, 2): [1, 28, 29], (2024, 3): [1, 29, 30, 31]}
TIMES = [datetime(*month, day, hour) for month, days in DAYS.items() for day in days for hour in (0, 18)]


@pytest.fixture(params=product([None, "0d", "1d", "1mo", "2mo"], ["<=", "<"]), ids=str)
def settings(request):
    delay, bound = request.param
    return {
        "bound": bound,
        "samples": {"time": "at", "label": "y"} | ({"label_delay": delay} if delay else {}),
    }


def has_label(settings, time, now):
    return Moment(settings, time_of(now)).has_label({"at": time})


def dataset(settings, times, first_test=None):
    table = pd.DataFrame({"at": times, "y": np.arange(len(times)) % 2, "x": np.arange(len(times)) / 7})
    split = first_test and "tested"
    if split:
        table[split] = table.index >= first_test
    unset = dict.fromkeys(["label", "positive", "time", "group", "label_delay"])
    config = resolve_config(None, {"config": settings})
    request = AuditRequest(config=config, ignore=(), split=split, test_value=split and True, **unset)
    return load(table, None, request, TableSource()).data


def test_the_audit_trains_on_the_labels_known_when_testing_starts(settings):
    for start in TIMES[1:]:
        times = [time for time in TIMES if time < start] + [start] * 30
        data = dataset(settings, times)
        parts = time_split(data.rows.times, data.roles.label_stamp).parts
        assert list(parts == TEST) == [time == start for time in times]
        assert list(parts == TRAIN) == [has_label(settings, time, start) for time in times]


@pytest.mark.parametrize(
    "start", [datetime(2024, 2, 29), datetime(2024, 3, 1), datetime(2024, 3, 29)], ids=str
)
def test_a_given_split_overlaps_if_any_training_label_is_unknown(settings, start):
    earlier = [time for time in TIMES if time <= start]
    for count in {*range(1, 12, 2), len(earlier) - 2, len(earlier)}:
        data = dataset(settings, earlier[:count] + [start] * 20, first_test=count)
        findings = list(time_overlap(data, count_in_memory(data, data.rows.is_test)))
        assert (not findings) == all(has_label(settings, time, start) for time in earlier[:count])


@pytest.mark.parametrize(("bound", "status"), [("<=", "pass"), ("<", "fail")])
def test_month_end_snapshots_are_a_month_apart(bound, status):
    random = np.random.default_rng(0)
    ends = pd.to_datetime(["2024-12-31", "2025-01-31", "2025-02-28"]).repeat(100)
    table = pd.DataFrame({"at": ends, "x": random.random(300), "y": random.integers(2, size=300)})
    options = {"label": "y", "time": "at", "label_delay": "1mo", "config": {"bound": bound}}
    report = pitlint.audit(table[:200], test=table[200:], **options)
    assert report.gate("split").status == status
    assert (report.steps[-1].source == "time") == (status == "fail")


def test_time_split_trains_on_the_known_labels(settings):
    times = [datetime(2023, 1, 1)] * 50 + TIMES
    gap = settings["samples"].get("label_delay", 0)
    splitter = pitlint.TimeSplit("at", len(TIMES), gap=gap, bound=settings["bound"])
    folds = [list(train) for train, _ in splitter.split(pd.DataFrame({"at": times}))]
    assert folds == [[i for i, time in enumerate(times) if has_label(settings, time, now)] for now in TIMES]


def test_the_encoder_averages_the_known_labels(settings):
    labels = np.random.default_rng(0).random(len(TIMES))
    delay = settings["samples"].get("label_delay", 0)
    encoder = pitlint.PastTargetEncoder("at", label_delay=delay, smooth=0, bound=settings["bound"])
    encoded = encoder.fit_transform(pd.DataFrame({"at": TIMES, "shop": "a"}), labels)["shop"]
    known = [labels[[has_label(settings, time, now) for time in TIMES]] for now in TIMES]
    assert list(encoded) == pytest.approx([each.mean() if len(each) else 0 for each in known])


def test_an_unknown_bound_is_refused():
    with pytest.raises(pitlint.PitlintError, match="bound must be"):
        next(pitlint.TimeSplit([1, 2], 1, bound=">").split([0, 0]))
