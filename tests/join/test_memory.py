"""The peak memory of a build."""

import subprocess
import sys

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
