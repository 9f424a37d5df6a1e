"""`pitlint build` beside DuckDB and Polars: Parquet in, Parquet out, the values compared.

python -m tests.benchmarks.bench_build [ROW ...] [--scale 0.1] [--runs 3] [--chart docs/build.svg]
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tests.benchmarks.build_workloads import WORKLOADS, Workload, prepare

PEERS = Path(__file__).with_name("build_peers.py")
BUILD = [sys.executable, "-m", "pitlint", "build", "features.sql", "--output", "pitlint.parquet"]
COLOURS = {"pitlint": "#1a7f5a", "duckdb": "#d9a400", "polars": "#4a78c2"}
PATIENCE = 40


def measure(command, folder, runs, patience=PATIENCE, own_clock=False):
    """The median seconds, infinite if stopped, and the peak bytes."""
    times, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        stopper = threading.Timer(patience, process.kill)
        stopper.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        stopper.cancel()
        if os.WIFSIGNALED(status):
            return math.inf, peak
        if status:
            sys.exit(process.stderr.read())
        times.append(float(process.stdout.read()) if own_clock else seconds)
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return statistics.median(times), peak


def race(workload, runs):
    task = {
        "keys": workload.key_names,
        "sources": workload.source_names,
        "days": workload.days,
        "aggregates": list(workload.aggregates),
    }
    commands = {name: [sys.executable, PEERS, name, json.dumps(task)] for name in COLOURS}
    startup_apart = not workload.aggregates
    if not startup_apart:
        commands["pitlint"] = BUILD
    with TemporaryDirectory() as folder:
        prepare(workload, Path(folder))
        seconds = {
            name: measure(command, folder, runs, own_clock=startup_apart)[0]
            for name, command in commands.items()
        }
        best = min(("duckdb", "polars"), key=seconds.get)
        finished = max(seconds[best], seconds["pitlint"]) < math.inf
        return seconds, differing_rows(Path(folder), best) if finished else "not compared"


def differing_rows(folder, peer):
    ours, theirs = (f"'{folder / name}.parquet'" for name in ("pitlint", peer))
    same = " AND ".join(
        f"coalesce(abs(a.{name} - b.{name}) <= 1e-6 * greatest(1, abs(b.{name})), "
        f"a.{name} IS NULL AND b.{name} IS NULL)"
        for name in duckdb.sql(f"FROM {theirs}").columns
    )
    return duckdb.execute(
        f"SELECT count(*) FROM {ours} a FULL JOIN {theirs} b USING (id) WHERE NOT ({same})"
    ).fetchall()[0][0]


def memory_table(scale):
    print(
        "\n| samples | events | seconds under `--memory-limit 4GB` | peak GB | times the tenth |"
        "\n|---|---|---|---|---|"
    )
    tenth = None
    for samples in (int(1_000_000 * scale), int(10_000_000 * scale)):
        with TemporaryDirectory() as folder:
            prepare(Workload(samples=samples, samples_per_key=12, skewed=True), Path(folder))
            seconds, peak = measure([*BUILD, "--memory-limit", "4GB"], folder, 1, patience=900)
        tenth = tenth or seconds
        print(
            f"| {samples:,} | {10 * samples:,} | {seconds:.1f} | {peak / 1e9:.2f} | {seconds / tenth:.1f} |",
            flush=True,
        )


def shown(seconds):
    return f"{seconds:.2f}" if seconds < math.inf else f"over {PATIENCE}"


def chart(results):
    """Bars of seconds. Each workload has its own scale, on which its slowest contender fills the width."""
    parts, top = [], 16
    for row, seconds in results.items():
        parts.append(f'<text x="12" y="{top + 29}" font-weight="600">{row}</text>')
        longest = min(PATIENCE, max(seconds.values()))
        for name, value in seconds.items():
            width = 420 * min(value, longest) / longest
            parts.append(f'<rect x="130" y="{top}" width="{width:.0f}" height="14" fill="{COLOURS[name]}"/>')
            parts.append(f'<text x="{136 + width:.0f}" y="{top + 12}">{name} {shown(value)} s</text>')
            top += 17
        top += 14
    frame = f'xmlns="http://www.w3.org/2000/svg" width="700" height="{top}" style="font: 13px sans-serif"'
    title = "<title>Seconds to build each workload; shorter is better</title>"
    return "\n".join(
        [f"<svg {frame}>", title, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"{', '.join(WORKLOADS)} or memory (default: all)"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of samples")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    rows = arguments.rows or [*WORKLOADS, "memory"]
    if unknown := set(rows) - {*WORKLOADS, "memory"}:
        parser.error(f"there is no row {unknown.pop()}")
    print("| workload | samples | pitlint s | DuckDB s | Polars s | against the faster | rows that differ |")
    print("|---|---|---|---|---|---|---|")
    results = {}
    for row in (row for row in rows if row != "memory"):
        workload = WORKLOADS[row]._replace(samples=int(WORKLOADS[row].samples * arguments.scale))
        results[row], differing = race(workload, arguments.runs)
        ours, *peers = results[row].values()
        speed = f"{'over ' * (min(peers) == math.inf)}{min(*peers, PATIENCE) / ours:.1f}x"
        cells = [row, f"{workload.samples:,}", *map(shown, (ours, *peers)), speed, str(differing)]
        print(f"| {' | '.join(cells)} |", flush=True)
    print("\nWhole processes are timed, but for as-of, where each contender's imports are left out.")
    if arguments.chart:
        arguments.chart.write_text(chart(results))
    if "memory" in rows:
        memory_table(arguments.scale)


if __name__ == "__main__":
    main()
