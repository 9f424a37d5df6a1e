"""The data, queries and peers of the build benchmark."""

from pathlib import Path
from typing import NamedTuple

import duckdb

DAYS = (7, 30, 90)
COMBINING = {name: name + "({})" for name in ("count", "sum", "avg", "min", "max")}
HOLISTIC = {"distinct": "count(DISTINCT {})", "median": "median({})"}


class Workload(NamedTuple):
    samples: int = 1_000_000
    samples_per_key: int = 50
    skewed: bool = False
    """Key k gets a share of 1/k."""
    keys: tuple = ("entity",)
    """SQL over `entity`, a whole number."""
    shuffled: bool = False
    sources: int = 1
    days: tuple = DAYS
    aggregates: dict = COMBINING
    """Empty for an as-of lookup."""

    @property
    def key_names(self):
        return [f"key{n}" for n in range(len(self.keys))]

    @property
    def source_names(self):
        return [f"events{n}" for n in range(self.sources)]


WORKLOADS = {
    "sparse": Workload(samples_per_key=1),
    "dense": Workload(),
    "skewed": Workload(samples_per_key=12, skewed=True),
    "as-of": Workload(aggregates={}),
    "text-keys": Workload(keys=("'customer-' || md5(entity::VARCHAR)[:12]",)),
    "composite-keys": Workload(keys=("entity // 100", "'shop-' || entity % 100")),
    "shuffled": Workload(shuffled=True),
    "wide": Workload(samples=100_000, sources=10, days=(1, 2, 3, 7, 14, 21, 30, 45, 60, 90)),
    "holistic": Workload(samples=200_000, samples_per_key=12, skewed=True, aggregates=HOLISTIC),
}


def prepare(workload: Workload, folder: Path):
    """Ten events for each sample in each source, over two years. No two rows of a table share a time."""
    with duckdb.connect(
        config={"temp_directory": str(folder / "spill"), "memory_limit": "4GB"}
    ) as connection:
        connection.execute("SET enable_progress_bar = false")
        samples = _rows(workload, workload.samples, 0, "n AS id")
        connection.execute(f"COPY ({samples}) TO '{folder}/samples.parquet'")
        for seed, name in enumerate(workload.source_names, 1):
            events = _rows(workload, 10 * workload.samples, seed, "hash(n, -1) % 20000 / 100 AS amount")
            connection.execute(f"COPY ({events}) TO '{folder}/{name}.parquet'")
    config = 'dialect = "duckdb"\n[samples]\ntable = "samples"\npath = "samples.parquet"\n'
    config += f'id = "id"\ntime = "ts"\nkeys = {workload.key_names}\n'
    config += "".join(
        f'[tables.{name}]\npath = "{name}.parquet"\ntime = "ts"\n' for name in workload.source_names
    )
    (folder / "pitlint.toml").write_text(config)
    (folder / "features.sql").write_text(query(workload))


def _rows(workload, count, seed, more):
    entities, uniform = workload.samples // workload.samples_per_key, f"hash(n, {seed}) / 2 ** 64"
    entity = f"pow({entities}, {uniform})" if workload.skewed else f"{entities} * ({uniform})"
    keys = ", ".join(f"{sql} AS {name}" for sql, name in zip(workload.keys, workload.key_names, strict=True))
    step = 730 * 86_400_000_000 // count
    return f"""
        SELECT {keys}, {more},
               TIMESTAMP '2024-01-01' + to_microseconds(n * {step} + (hash(n) % {step})::BIGINT) AS ts
        FROM (SELECT n, floor({entity})::BIGINT AS entity FROM range({count}) t(n))
        {"ORDER BY hash(n, 'shuffle')" if workload.shuffled else ""}"""


def query(workload):
    on = " AND ".join(f"e.{key} = s.{key}" for key in workload.key_names)
    if not workload.aggregates:
        return f"SELECT s.id, e.amount FROM samples s ASOF LEFT JOIN events0 e ON {on} AND s.ts >= e.ts"
    parts = {}
    for source in workload.source_names:
        features = ",\n  ".join(
            f"{call.format('e.amount')} FILTER (WHERE e.ts >= s.ts - INTERVAL {days} DAY) "
            f"AS {source}_{name}_{days}"
            for days in workload.days
            for name, call in workload.aggregates.items()
        )
        window = f"e.ts BETWEEN s.ts - INTERVAL {max(workload.days)} DAY AND s.ts"
        parts[source] = (
            f"SELECT s.id,\n  {features}\n"
            f"FROM samples s LEFT JOIN {source} e ON {on} AND {window}\nGROUP BY s.id"
        )
    if len(parts) == 1:
        return parts["events0"]
    ctes = ",\n".join(f"of_{name} AS ({sql})" for name, sql in parts.items())
    return f"WITH {ctes}\nSELECT * FROM (SELECT id FROM samples) " + " ".join(
        f"JOIN of_{name} USING (id)" for name in parts
    )
