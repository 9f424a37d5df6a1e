"""`pitlint build` as users run it."""

import os
import resource
import signal
import subprocess
import sys

import duckdb
import pyarrow.parquet as pq
import pytest

from pitlint.cli.main import main

CONFIG = """dialect = "duckdb"
[samples]
table = "samples"
path = "samples.parquet"
id = "id"
keys = ["key"]
time = "ts"
[tables.events]
path = "events.parquet"
time = "ts"
"""
QUERY = """SELECT s.id, count(e.ts) AS seen, sum(e.amount) AS total
FROM samples s LEFT JOIN events e
ON e.key = s.key AND e.ts BETWEEN s.ts - INTERVAL 7 DAY AND s.ts GROUP BY s.id"""
SPEC = '[[features]]\ntable = "events"\ncolumn = "amount"\naggregates = ["sum"]\nwindows = ["7d"]\n'
COMMAND = [sys.executable, "-m", "pitlint", "build", "features.sql", "--output", "out.parquet"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = """SELECT n AS id, n % 7 AS key, TIMESTAMP '2024-01-01' + to_hours(n) AS ts,
        hash(n) % 999 / 8 AS amount FROM range(3000) t(n)"""
    for name in ("samples", "events"):
        duckdb.sql(f"COPY ({rows}) TO '{name}.parquet'")
    for name, text in {"pitlint.toml": CONFIG, "features.sql": QUERY, "spec.toml": SPEC}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("output", ["out.parquet", "out.csv"])
def test_writes_what_duckdb_would(output, capsys):
    assert main(["build", "features.sql", "--output", output, "--explain"]) == 0
    assert "events AS e: range join for 2 features" in capsys.readouterr().out
    plain = QUERY.replace("samples s", "'samples.parquet' s").replace("events e", "'events.parquet' e")
    assert (
        duckdb.sql(f"FROM '{output}' ORDER BY id").fetchall() == duckdb.sql(f"{plain} ORDER BY id").fetchall()
    )


def test_a_leaky_query_needs_permission(project, capsys):
    (project / "features.sql").write_text(QUERY.replace("AND s.ts GROUP", "AND s.ts + INTERVAL 1 DAY GROUP"))
    refused = subprocess.run(COMMAND, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "PIT0" in refused.stderr
    assert not (project / "out.parquet").exists()
    assert main([*COMMAND[3:], "--allow-leaks"]) == 0
    assert pq.read_metadata("out.parquet").num_rows == 3000


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("windows", "window", "Did you mean `windows`?"),
        ('"sum"', '"summ"', "Did you mean `sum`?"),
        ('"amount"', '"amont"', "Did you mean `amount`?"),
        ('"events"', '"event"', "Did you mean `events`?"),
        ('"7d"', '"7 days"', "not a duration"),
        ('"7d"', '"7d", "7d"', "Two columns would be called"),
        ('"amount"', '"amount * 2"', "needs a `name`"),
        ('"amount"', '"ts"', "needs numbers"),
        ("windows", "on = {amount = 'key'}\nwindows", "events.amount is DOUBLE, but samples.key is BIGINT"),
        ("windows", "where = 'ts < now()'\nwindows", "today's clock"),
        ("windows", "where = 'amount > avg(amount)'\nwindows", "no aggregate"),
        ("[[features]]", "[tables.events]\ntime = 'amount'\n[[features]]", "amount"),
        ("[[features]]", "[features]", "[[features]]"),
        ("= [", "[", "not valid TOML"),
    ],
)
def test_a_bad_spec_gets_one_message(project, capsys, old, new, message):
    (project / "spec.toml").write_text(SPEC.replace(old, new))
    before = files(project)
    assert main(["build", "spec.toml", "--output", "out.parquet"]) == 2
    assert message in capsys.readouterr().err
    assert files(project) == before


@pytest.mark.parametrize("flags", [["-o", "events.parquet"], ["-o", "x.parquet", "--memory-limit", "1MB"]])
def test_bad_options_change_nothing(project, flags):
    before = files(project)
    assert main(["build", "spec.toml", *flags]) == 2
    assert files(project) == before


def test_says_which_windows_lack_data_and_which_samples_a_time(capsys):
    times = "(VALUES (TIMESTAMP '2024-01-02'), ('2024-02-01'), ('2025-01-01'), (NULL)) t(ts)"
    duckdb.sql(f"COPY (SELECT 1 AS key, ts FROM {times}) TO 'samples.parquet'")
    assert main(["build", "spec.toml", "--output", "out.parquet"]) == 0
    said = capsys.readouterr().err
    assert "1 of 4 samples have no `ts`" in said
    assert "1 of 4 samples have windows that start before the first row of `events` (2024-01-01)" in said
    assert "1 of 4 samples have windows that end after the last row of `events` (2024-05-04)" in said
    assert pq.read_table("out.parquet")["events_amount_sum_7d"].null_count == 2


def test_a_full_disk_leaves_the_old_output(project):
    (project / "out.parquet").write_text("old")
    before = files(project)
    full = subprocess.run(
        COMMAND,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert (full.returncode, full.stderr[:19]) == (2, "error: Cannot write")
    assert files(project) == before


STALLS_MID_WRITE = """
import sys, time, pyarrow.parquet as pq
from pitlint.cli.main import main
write = pq.ParquetWriter.write_table
pq.ParquetWriter.write_table = lambda *given: (write(*given), print(flush=True), time.sleep(60))
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_in_mid_write_leaves_the_old_output(project, tmp_path_factory, how):
    (project / "out.parquet").write_text("old")
    before = files(project)
    with subprocess.Popen(
        [sys.executable, "-c", STALLS_MID_WRITE, *COMMAND[3:]],
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("scratch"))},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline()
        process.send_signal(how)
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    left = {
        name: data
        for name, data in files(project).items()
        if how == signal.SIGINT or not name.endswith(".tmp")
    }
    assert left == before
