"""The plain facts of the audited table, for the report."""

import numpy as np

from pitlint.auditing.dataset import Dataset
from pitlint.auditing.overlap import Overlap
from pitlint.auditing.results import Period, Skipped, Subject
from pitlint.auditing.splits import TEST, TRAIN, claimed_split, time_split

_PERIODS = 48
_NOT_MODELLED = {"id": "an id", "key": "a key with many values", "text": "free text"}


def describe(data: Dataset, overlap: Overlap, rows: int) -> Subject:
    target = data.rows.target
    binary = target.task == "binary"
    if data.rows.is_test is None:
        split = f"none given, so a random one with seed {data.settings.seed}"
    else:
        split = f"{overlap.train_rows:,} training and {overlap.test_rows:,} test rows"
    return Subject(
        path=data.path,
        rows=rows,
        rows_left_out=0 if data.kept is None else len(next(iter(data.columns.values())).data) - len(data),
        rows_without_time=0 if data.rows.times is None else int(np.isnan(data.rows.times).sum()),
        measured_rows=len(data),
        model_rows=len(data.sample.positions),
        label=target.name,
        task=target.task,
        positive=target.classes[1] if binary else None,
        positive_share=float(target.values.mean()) if binary else None,
        time=data.roles.time,
        group=data.roles.group,
        split=split,
    )


def skipped_columns(data: Dataset) -> list[Skipped]:
    return [
        *(Skipped(name, reason) for name, reason in data.skipped.items()),
        *(
            Skipped(name, f"{_NOT_MODELLED[column.kind]}: measured alone, not modelled")
            for name, column in data.columns.items()
            if not column.modelled
        ),
    ]


def timeline(data: Dataset) -> list[Period]:
    """Where the user's split, or else the audit's own time split, puts the rows of each period."""
    times = data.rows.times
    if times is None:
        return []
    own = data.rows.is_test is None
    parts = (time_split(times, data.roles.label_stamp) if own else claimed_split(data, data.rows)).parts
    first, last = np.nanmin(times), np.nanmax(times)
    edges = np.linspace(first, last, min(_PERIODS, len(np.unique(times[data.sample.positions]))) + 1)
    train, test = (np.histogram(times[parts == part], edges)[0].tolist() for part in (TRAIN, TEST))
    return [
        Period(start=data.show_time(start), end=data.show_time(end), train_rows=trained, test_rows=tested)
        for start, end, trained, tested in zip(edges[:-1], edges[1:], train, test, strict=True)
    ]
