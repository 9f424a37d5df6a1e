"""The peak memory of a build."""

import subprocess
import sys

import duckdb
import pytest

MANY_LOOKUPS = """
import sys
import numpy as np, pyarrow as pa, pitlint

rows, names = np.arange(100_000), [f"t{index}" for index in range(int(sys.argv[1]))]
events = pa.table({"k": rows % 1000, "at": rows.astype("datetime64[s]"), "v": rows})
spec = {
    "samples": {"table": "samples", "time": "at", "keys": ["k"]},
    "tables": {name: {"time": "at"} for name in names},
    "features": [{"table": name, "latest": ["v"]} for name in names],
}
built = pa.table(pitlint.build(spec, tables=dict.fromkeys(["samples", *names], events)))
assert all(built[f"{name}_v"].equals(built["v"]) for name in names)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_does_not_multiply_with_the_number_of_lookups(tmp_path):

    def peak(sources):
        command = [sys.executable, "-c", MANY_LOOKUPS, str(sources)]
        return int(subprocess.check_output(command, cwd=tmp_path, timeout=120))

    assert peak(24) < 2.5 * peak(1)


LONG_TEXTS = """
import sys, pitlint

spec = {
    "samples": {"table": "samples", "time": "t", "keys": ["k"]},
    "tables": {"events": {"time": "t"}},
    "features": [{"table": "events", "column": "v", "aggregates": ["last"], "windows": ["all"]}],
}
tables = dict.fromkeys(["samples", "events"], "rows.parquet")
pitlint.build(spec, tables=tables, output=sys.argv[1], memory_limit="600MB")
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(
    ("length", "rows", "output"), [(180, 500_000, "out.parquet"), (2000, 40_000, "out.csv")]
)
def test_long_texts_keep_to_the_limit(tmp_path, length, rows, output):
    columns = f"n % 1000 AS k, make_timestamp(n * 1000000) AS t, rpad(md5(n::TEXT), {length}, 'x') AS v"
    duckdb.sql(f"COPY (SELECT {columns} FROM range({rows}) AS r(n)) TO '{tmp_path}/rows.parquet'")
    peak = subprocess.check_output([sys.executable, "-c", LONG_TEXTS, output], cwd=tmp_path, timeout=120)
    assert int(peak) * 1024 < 1.1 * 600e6  # The libraries' own share differs by release.
    assert duckdb.sql(f"SELECT count_if(v = events_v_last_all) FROM '{tmp_path / output}'").fetchall() == [
        (rows,)
    ]
