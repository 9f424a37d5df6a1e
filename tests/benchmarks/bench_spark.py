"""Generated SQL beside the plain range join, on one local Spark session with its default settings.

Ten events per sample over two years; count, sum, mean, min and max over 7, 30 and 90 days.
Parquet in, Parquet out.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pitlint
from tests.conformance.engines import spark_session

DAYS, AGGREGATES = (7, 30, 90), ("count", "sum", "avg", "min", "max")
# Samples per key, the Zipf exponent of the keys, and a number of samples at which the plain join finishes.
SHAPES = {"sparse": (1, 0.0, 1_000_000), "skewed": (12, 1.0, 50_000)}
FEATURES = {
    f"events_amount_{name}_{days}d": f"{name}(e.amount) FILTER (WHERE e.ts >= s.ts - INTERVAL {days} DAY)"
    for days in DAYS
    for name in AGGREGATES
}
PLAIN = f"""SELECT s.id, {", ".join(f"{sql} AS {name}" for name, sql in FEATURES.items())}
FROM samples s LEFT JOIN events e ON e.key = s.key AND e.ts BETWEEN s.ts - INTERVAL 90 DAY AND s.ts
GROUP BY s.id"""
SPEC = {
    "samples": {"table": "samples", "time": "ts", "keys": ["key"]},
    "tables": {"events": {"time": "ts"}},
    "features": [
        {"table": "events", "column": "amount", "aggregates": AGGREGATES, "windows": [f"{d}d" for d in DAYS]}
    ],
}


def stock(spark, folder, shape, samples):
    per_key, exponent, _ = SHAPES[shape]
    chance = np.random.default_rng(1)
    weights = np.arange(1.0, samples // per_key + 1) ** -exponent
    extras = {
        "samples": {"id": np.arange(samples)},
        "events": {"amount": chance.lognormal(3, 1, 10 * samples)},
    }
    for name, extra in extras.items():
        count = len(*extra.values())
        times = np.datetime64("2024-01-01", "us") + np.sort(chance.integers(730 * 86_400, size=count)) * 10**6
        keys = chance.choice(len(weights), count, p=weights / weights.sum())
        path = folder / f"{shape}-{samples}-{name}.parquet"
        pq.write_table(pa.table({"key": keys, "ts": times, **extra}), path)
        spark.read.parquet(str(path)).createOrReplaceTempView(name)


def seconds(spark, sql, output):
    start = time.perf_counter()
    spark.sql(sql).write.mode("overwrite").parquet(str(output))
    return time.perf_counter() - start


def rows_that_differ(folder):
    close = (f"(a.{c} IS NOT DISTINCT FROM b.{c} OR abs(a.{c} - b.{c}) < 1e-6)" for c in FEATURES)
    both = f"'{folder}/plain/*.parquet' a FULL JOIN '{folder}/generated/*.parquet' b USING (id)"
    return duckdb.sql(f"SELECT count(*) FROM {both} WHERE ({' AND '.join(close)}) IS NOT TRUE").fetchall()[0][
        0
    ]


def race(spark, folder, runs):
    queries = {"plain": PLAIN, "generated": pitlint.generate(SPEC, engine=spark)}
    taken = [[seconds(spark, sql, folder / name) for name, sql in queries.items()] for _ in range(runs)]
    return map(statistics.median, zip(*taken, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of samples")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--master", default="local[*]")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        spark_session(folder := Path(name), arguments.master) as spark,
    ):
        stock(spark, folder, "skewed", 3_000)
        race(spark, folder, 1)  # Warms the JVM for both.
        print("| shape | samples | events | plain range join | generated SQL | speed | rows that differ |")
        print("|---|---|---|---|---|---|---|")
        for shape, (_, _, size) in SHAPES.items():
            stock(spark, folder, shape, samples := int(size * arguments.scale))
            plain, ours = race(spark, folder, arguments.runs)
            times = f"{plain:.1f} s | {ours:.1f} s | {plain / ours:.2f}x"
            print(
                f"| {shape} | {samples:,} | {10 * samples:,} | {times} | {rows_that_differ(folder)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
