"""The whole audit beside a `roc_auc_score` loop plus one 200-tree XGBoost fit, each as its own process."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FEATURES = 50
BATCH = 500_000
OPTIONS = ["--label", "y", "--time", "at", "--group", "user_id", "--split", "side", "--test-value", "test"]
PEER = """
import sys
import pandas as pd
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

frame = pd.read_parquet(sys.argv[1])
features = frame.filter(like="x")
aucs = [roc_auc_score(frame.y, features[name]) for name in features]
XGBClassifier(n_estimators=200, tree_method="hist").fit(features, frame.y)
"""


def write_table(path, rows):
    """Forty measurements and ten counts, all in 64 bits; one leaks, and users are on both sides."""
    random, writer = np.random.default_rng(1), None
    for start in range(0, rows, BATCH):
        place = np.arange(start, min(start + BATCH, rows))
        x = [random.normal(size=len(place)) for _ in range(FEATURES - 10)]
        x += [random.poisson(mean, len(place)) for mean in range(1, 11)]
        y = random.logistic(size=len(place)) < sum(x[:8]) * 0.3 + x[8] * x[9] * 0.5 - 2.5
        x[20] += 2 * y
        batch = pa.table(
            {
                "at": np.datetime64("2023-01-01", "s") + place * 730 * 86_400 // rows,
                "user_id": random.integers(rows // 4, size=len(place)),
                "side": np.where(place >= 0.75 * rows, "test", "train"),
                "y": y,
                **{f"x{number}": values for number, values in enumerate(x)},
            }
        )
        writer = writer or pq.ParquetWriter(path, batch.schema)
        writer.write_table(batch)
    writer.close()


def measure(arguments, status):
    """Wall seconds and peak gigabytes of one Python process."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    process = os.posix_spawn(sys.executable, [sys.executable, *arguments], os.environ, file_actions=quiet)
    _, outcome, usage = os.wait4(process, 0)
    if os.waitstatus_to_exitcode(outcome) != status:
        sys.exit(f"{arguments[:3]} ended with {os.waitstatus_to_exitcode(outcome)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def typical(arguments, status, runs):
    seconds, memory = zip(*(measure(arguments, status) for _ in range(runs)), strict=True)
    return f"{statistics.median(seconds):.1f} s | {max(memory):.1f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 62_000, 620_000, 10_000_000])
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(f"| rows, by {FEATURES} features | audit | peak memory | AUC loop and one fit | peak memory |")
    print("|---|---|---|---|---|")
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "table.parquet"))
            write_table(path, rows)
            large = rows > 1_000_000
            ours = typical(["-m", "pitlint", "audit", path, *OPTIONS], 1, 1 if large else arguments.runs)
            theirs = "not run | " if large else typical(["-c", PEER, path], 0, arguments.runs)
        print(f"| {rows:,} | {ours} | {theirs} |", flush=True)
