"""One contender on one workload, in the current folder. Prints its seconds with the imports left out.

Each imports only its own library, so that the whole process can be timed as well.
"""

import json
import sys
import time
from pathlib import Path


def with_duckdb(task):
    import duckdb

    yield
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    for name in ("samples", *task["sources"]):
        connection.execute(f"CREATE VIEW {name} AS FROM '{name}.parquet'")
    connection.execute(f"COPY ({Path('features.sql').read_text()}) TO 'duckdb.parquet'")


def with_polars(task):
    import polars as pl

    yield
    keys, samples = task["keys"], pl.scan_parquet("samples.parquet")
    if not task["aggregates"]:
        events = pl.scan_parquet("events0.parquet").sort("ts")
        result = (
            samples.sort("ts")
            .join_asof(events, on="ts", by=keys, check_sortedness=False)
            .select("id", "amount")
        )
    else:
        result = None
        for source in task["sources"]:
            both = pl.concat([pl.scan_parquet(f"{source}.parquet"), samples], how="diagonal").sort(
                *keys, "ts"
            )
            features = (_rolled if "sum" in task["aggregates"] else _holistic)(
                pl, both, keys, source, task["days"]
            )
            result = features if result is None else result.join(features, on="id")
    result.collect().write_parquet("polars.parquet")


def _rolled(pl, rows, keys, source, all_days):
    """Samples sit among the events with a neutral amount, since `rolling_*_by` is slow on NULLs."""
    amount, columns, finished = pl.col("amount"), {}, {}
    for days in all_days:
        count, total, mean, low, high = (
            f"{source}_{name}_{days}" for name in ("count", "sum", "avg", "min", "max")
        )
        window = {"by": "ts", "window_size": f"{days}d", "closed": "both"}
        columns[count] = amount.is_not_null().cast(pl.Int32).rolling_sum_by(**window)
        columns[total] = amount.fill_null(0).rolling_sum_by(**window)
        columns[low] = amount.fill_null(float("inf")).rolling_min_by(**window)
        columns[high] = amount.fill_null(float("-inf")).rolling_max_by(**window)
        some = pl.when(pl.col(count) > 0)
        finished |= {count: pl.col(count), mean: some.then(pl.col(total) / pl.col(count))}
        finished |= {name: some.then(name) for name in (total, low, high)}
    rolled = rows.with_columns(**{name: column.over(keys) for name, column in columns.items()})
    return rolled.filter(pl.col("id").is_not_null()).select("id", **finished)


def _holistic(pl, rows, keys, source, all_days):
    amount, columns = pl.col("amount"), {}
    for days in all_days:
        distinct = amount.drop_nulls().n_unique().rolling("ts", period=f"{days}d", closed="both")
        columns[f"{source}_distinct_{days}"] = distinct.over(keys)
        columns[f"{source}_median_{days}"] = amount.rolling_median_by("ts", f"{days}d", closed="both").over(
            keys
        )
    return rows.select("id", **columns).filter(pl.col("id").is_not_null())


def with_pitlint(task):
    import pyarrow.compute
    import pyarrow.parquet  # noqa: F401

    import pitlint.join.lift.query
    import pitlint.linting.linter

    build = pitlint.build
    yield
    build("features.sql", output="pitlint.parquet")


if __name__ == "__main__":
    steps = globals()[f"with_{sys.argv[1]}"](json.loads(sys.argv[2]))
    next(steps)
    start = time.perf_counter()
    next(steps, None)
    print(time.perf_counter() - start)
