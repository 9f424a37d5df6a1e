import shlex

import pandas as pd
import pytest

from pitlint import PitlintError, demo
from pitlint.cli.main import main
from pitlint.demos.project import write_project

FEATURES = ["plane_departures_4w", "plane_avg_delay_4w", "plane_max_delay_4w"]


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    lines = []
    return demo(tmp_path_factory.mktemp("demo") / "late flights", show=lines.append), "\n".join(lines)


def test_the_leak_is_found_proved_and_priced(told):
    story, text = told
    assert [(one.code, set(one.columns)) for one in story.linted.findings] == [("PIT001", set(FEATURES))]
    assert {leak.column for leak in story.leaky_replay.leaks} == set(FEATURES)
    assert story.fixed_replay.ok
    assert story.leaky_auc - 0.08 > story.fixed_auc > 0.6
    assert f"{story.leaky_auc:.3f}" in text
    assert f"{story.fixed_auc:.3f}" in text


def test_the_fixed_table_equals_brute_force(told):
    folder = told[0].folder
    flights = pd.read_parquet(folder / "data/flights.parquet")
    pairs = flights.merge(pd.read_parquet(folder / "data/departures.parquet"), on="tailnum")
    known = pairs[(pairs.predicted_at - pairs.departed_at).between(pd.Timedelta(0), pd.Timedelta(days=28))]
    expected = (
        known.groupby("flight_id").delay_minutes.agg(["count", "mean", "max"]).reindex(flights.flight_id)
    )
    built = pd.read_parquet(folder / "fixed.parquet").sort_values("flight_id")[FEATURES]
    assert built.to_numpy(float) == pytest.approx(expected.fillna({"count": 0}).to_numpy(), nan_ok=True)


def test_the_printed_commands_run(told):
    commands = [shlex.split(line)[2:] for line in told[1].splitlines() if line.startswith("$ pitlint")]
    commands.remove(["demo", "--seven-leaks"])
    assert len(commands) == 10
    for words in commands:
        finds_the_leak = words[0] in ("lint", "verify") and words[1].endswith("features.sql")
        assert main(words) == int(finds_the_leak), words


def test_the_default_folder_gets_a_number(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [write_project(None).name for _ in range(3)] == [
        "pitlint-demo",
        "pitlint-demo-2",
        "pitlint-demo-3",
    ]


def test_only_an_empty_folder_is_written_to(tmp_path):
    assert (write_project(tmp_path) / "data/flights.parquet").is_file()
    query = tmp_path / "features.sql"
    query.write_text("mine")
    for taken in (tmp_path, query, query / "below"):
        with pytest.raises(PitlintError, match=r"not an empty folder|Cannot write"):
            demo(taken)
    assert query.read_text() == "mine"
