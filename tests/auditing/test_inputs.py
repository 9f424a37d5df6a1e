import datetime
import decimal
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pitlint
from tests.auditing.tables import SPLIT


@pytest.fixture
def small(frame):
    return frame[::20].reset_index(drop=True)


@pytest.mark.filterwarnings("error")
def test_every_column_is_measured_or_listed_with_a_reason(small):
    rows = range(len(small))
    odd = {
        "decimal": [decimal.Decimal(row % 37) / 10 for row in rows],
        "list": [[row] for row in rows],
        "nothing": [None for _ in rows],
        "constant": ["x" for _ in rows],
        "flag": [(True, False, None)[row % 3] for row in rows],
        "clock": [datetime.time(row % 24) for row in rows],
        "interval": [pa.MonthDayNano([row % 3, 1, 1]) for row in rows],
        "uuid": pa.array([uuid.UUID(int=row).bytes for row in rows], pa.uuid()),
        "wild": [(np.inf, -np.inf, 1e308, np.nan, row)[row % 5] for row in rows],
        "remark": [f"remark number {row} 中文" for row in rows],
    }
    table = pa.table({**small.to_dict("series"), **odd})
    report = pitlint.audit(table, label="y", time="at", ignore=["E"], **SPLIT)
    reasons = {column.name: column.reason for column in report.skipped}
    assert reasons.keys() | {feature.name for feature in report.features} == set(table.column_names)
    assert [reasons[name] for name in ("list", "nothing", "constant", "e")] == [
        "holds lists or records",
        "empty",
        "constant",
        "ignored",
    ]
    assert all("not modelled" in reasons[name] for name in ("uuid", "remark", "row_id"))


def test_files_and_frames_give_one_result(small, tmp_path):
    small.to_parquet("t.parquet")
    spelled = small.assign(y=np.where(small.y, "Yes", np.where(small.a > 0, "No", "no ")))
    spelled.rename(columns=str.upper).to_csv("t.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    tables = [
        small,
        "t.parquet",
        tmp_path / "t.csv",
        pl.from_pandas(small),
        small.astype({"channel": "category"}),
    ]
    steps = [pitlint.audit(table, label="y", time="at", **SPLIT).steps for table in tables]
    train, test = (small[small.side == side].drop(columns="side") for side in ("train", "test"))
    steps.append(pitlint.audit(train, test=test.astype({"visits": float}), label="y", time="at").steps)
    assert steps == [steps[0]] * len(steps)


@pytest.mark.parametrize(
    ("values", "positive", "task", "chosen"),
    [
        (["Yes", "Yes", "No"], None, "binary", "Yes"),
        (["paid", "paid", "late"], None, "binary", "late"),
        ([True, False], "no", "binary", "false"),
        ([1.0, 2.0, None], 2, "binary", "2"),
        (["red", "green", "blue"], "RED", "binary", "red"),
        ([1, 2, 3], None, "multiclass", None),
        ([0.5, 1.5, 4], None, "regression", None),
    ],
)
def test_labels(small, values, positive, task, chosen):
    labels = (values * len(small))[: len(small)]
    table = pitlint.audit(small[["a"]].assign(y=labels), label="y", positive=positive).table
    assert (table.task, table.positive, table.rows_left_out) == (task, chosen, labels.count(None))


def test_the_config_beside_the_table_gives_the_defaults(small, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "pitlint.toml").write_text(
        'audit.group = "shop"\n[samples]\nlabel = "y"\ntime = "at"\nkeys = ["visits"]\nlabel_delay = "90d"'
    )
    small.to_parquet(project / "t.parquet")
    report = pitlint.audit(project / "t.parquet", **SPLIT)
    assert (report.table.label, report.table.time, report.table.group) == ("y", "at", "shop")
    assert "a label takes 90d" in str(report).replace("\n ", "")
    assert "visits" in {column.name for column in report.skipped}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"label": None}, "--label"),
        ({}, {"label": "chanel"}, "no column `chanel`. Did you mean `channel`"),
        ({}, {"ignore": ["nope"]}, "no column `nope`"),
        ({"y": 1}, {}, "has only `1`"),
        ({"y": [1, 0] + [None] * 198}, {}, "2 labelled rows"),
        ({}, {"positive": "maybe"}, "never holds `maybe`"),
        ({}, {"time": "y"}, "is the label"),
        ({}, {"time": "channel"}, "channel"),
        ({}, {"label_delay": "7d"}, "needs --time"),
        ({}, {"time": "at", "label_delay": "a week"}, "not a duration"),
        ({}, {"time": "visits", "label_delay": "7d"}, "needs dates"),
        ({}, {"split": "side"}, "go together"),
        ({"side": "test"}, SPLIT, "no training row"),
        ({}, {"test": pd.DataFrame({"a": [1.0]})}, "<test table> has no column"),
        ({}, {"code": "absent.py"}, "no file or folder"),
    ],
)
def test_bad_input_gets_one_clear_message(small, change, options, message):
    with pytest.raises(pitlint.PitlintError, match=message):
        pitlint.audit(small.assign(**change), **{"label": "y", **options})


def test_a_column_of_numbers_and_words_does_not_stop_an_audit(tmp_path):
    rows = (f"{n % 2},{n % 7},{'D' if n == 5 else 100 * (n % 2) + n % 50}\n" for n in range(400))
    (tmp_path / "table.csv").write_text("y,noise,boat\n" + "".join(rows))
    report = pitlint.audit(tmp_path / "table.csv", label="y")
    assert {
        name for finding in report.findings if finding.severity != "note" for name in finding.columns
    } == {"boat"}
