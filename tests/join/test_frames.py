"""`pitlint.build` on data frames."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pitlint

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BIG = 2**53 + 1
CONFIG = {
    "samples": {"table": "samples", "time": "ts", "keys": ["shop"]},
    "tables": {"events": {"time": "ts"}},
}
SPEC = CONFIG | {
    "features": [
        {"table": "events", "latest": ["card", "ts"]},
        {"table": "events", "column": "card", "aggregates": ["sum", "count"], "windows": ["7d"]},
    ]
}
QUERY = "SELECT s.*, e.card FROM samples s ASOF LEFT JOIN events e ON e.shop = s.shop AND e.ts <= s.ts"


def tables(convert=lambda frame: frame):
    times = pd.to_datetime(["2024-03-01 00:00:00.000000001", "2024-03-02 00:00:00.0"]).tz_localize(
        "Asia/Tokyo"
    )
    shops = pd.Categorical(["b", "a"], ["b", "a", "unused"])
    samples = pd.DataFrame({"shop": shops, "ts": times, "size": pd.array([None, 3], "Int8")}, index=[9, 4])
    samples["wait"] = pd.to_timedelta(["36h", None])
    events = pd.DataFrame(
        {"shop": ["a", "b"], "ts": [times[0], times[0] + pd.Timedelta(1)], "card": [BIG, 5]}
    )
    return {"samples": convert(samples), "events": convert(events)}


def test_pandas_keeps_its_index_and_types():
    given = tables()
    built = pitlint.build(SPEC, tables=given)
    pd.testing.assert_frame_equal(built.iloc[:, :4], given["samples"])
    assert built["events_card"].tolist() == built["events_card_sum_7d"].tolist() == [pd.NA, BIG]
    assert built["events_ts"].dtype == given["events"]["ts"].dtype


def test_a_query_keeps_pandas_types():
    given = tables()
    built = pitlint.build(QUERY, tables=given, config=CONFIG)
    pd.testing.assert_frame_equal(built.iloc[:, :4], given["samples"].reset_index(drop=True))
    assert built["card"].tolist() == [pd.NA, BIG]


@pytest.mark.parametrize("source", [SPEC, QUERY])
def test_polars(source):
    given = tables(pl.from_pandas)
    built = pitlint.build(source, tables=given | {"events": given["events"].lazy()}, config=CONFIG)
    assert built[:, :4].equals(given["samples"])
    assert built[:, :4].schema == given["samples"].schema
    assert built[:, 4].to_list() == [None, BIG]


def test_arrow():
    given = tables(lambda frame: pa.Table.from_pandas(frame, preserve_index=False))
    built = pitlint.build(SPEC, tables=given)
    assert built.select(range(4)).equals(given["samples"])
    assert built["events_card"].to_pylist() == [None, BIG]


def test_a_leaky_query_raises():
    leaky = "SELECT s.ts, count(*) AS n FROM samples s JOIN events e ON e.shop = s.shop GROUP BY s.shop, s.ts"
    with pytest.raises(pitlint.PitlintError, match="reads the future"):
        pitlint.build(leaky, tables=tables(), config=CONFIG)
    assert len(pitlint.build(leaky, tables=tables(), config=CONFIG, allow_leaks=True)) == 2
