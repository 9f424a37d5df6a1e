"""What the two sides of a split share, counted on every row by whichever engine holds the table."""

from collections.abc import Callable
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
from msgspec import Struct

from pitlint.auditing.arrays import Mask, as_floats
from pitlint.auditing.dataset import Dataset

Fetch = Callable[[str], pa.Table]

FINGERPRINTS: dict[str, Callable[[list[str]], str]] = {
    "duckdb": lambda columns: f"hash({', '.join(columns)})",
    "postgres": lambda columns: f"md5(CAST(ROW({', '.join(columns)}) AS text))",
    # Spark's hash passes over NULLs, which would make (1, NULL) a copy of (NULL, 1).
    "spark": lambda columns: f"xxhash64({', '.join(f'{c}, isnull({c})' for c in columns)})",
}


class Relation(NamedTuple):
    """A table and its columns as SQL text. `side` is 1 for a test row, 0 for training, NULL for neither."""

    dialect: str
    table: str
    side: str
    label: str
    time: str | None
    group: str | None
    compared: list[str]


class Overlap(Struct, frozen=True, kw_only=True):
    train_rows: int
    test_rows: int
    train_end: float | None = None
    test_start: float | None = None
    shared_groups: int = 0
    rows_in_shared_groups: int = 0
    twins: int = 0
    """Test rows that equal a training row, ids and times apart."""
    conflicting_twins: int = 0
    """Those of them whose equals do not all have one label."""
    lookalikes: int = 0
    """Distinct rows that the more telling half of the columns cannot tell apart."""


def compared_columns(data: Dataset) -> list[str]:
    """What makes a row a copy, in order of variety so that every other one makes an even half."""
    names = [name for name, column in data.columns.items() if column.kind in ("number", "category", "text")]
    return sorted(names, key=lambda name: -len(np.unique(data.sample.values[name][:5000])))


def count_overlap(fetch: Fetch, relation: Relation) -> Overlap:
    rows = f"FROM {relation.table} WHERE ({relation.side}) IS NOT NULL AND {relation.label} IS NOT NULL"
    span = f", min({relation.time}) AS first_time, max({relation.time}) AS last_time" if relation.time else ""
    sides = fetch(f"SELECT {relation.side} AS side, count(*) AS n{span} {rows} GROUP BY 1 ORDER BY 1")
    counts = dict(zip(("train_rows", "test_rows"), sides["n"].to_pylist(), strict=True))
    tally = f"sum({relation.side}) AS tests, count(*) AS n"
    shared = "tests > 0 AND tests < n"
    if relation.group:
        counts |= _one_row(
            fetch(
                "SELECT count(*) AS shared_groups, sum(tests) AS rows_in_shared_groups "
                f"FROM (SELECT {tally} {rows} AND {relation.group} IS NOT NULL GROUP BY {relation.group}) g "
                f"WHERE {shared}"
            )
        )
    if len(relation.compared) > 1:
        fingerprint = FINGERPRINTS[relation.dialect]
        halves = f"{fingerprint(relation.compared[::2])} AS a, {fingerprint(relation.compared[1::2])} AS b"
        label = fingerprint([relation.label])
        counts |= _one_row(
            fetch(
                f"SELECT sum(CASE WHEN {shared} THEN tests END) AS twins, "
                f"sum(CASE WHEN {shared} AND mixed THEN tests END) AS conflicting_twins, "
                "count(*) - greatest(count(DISTINCT a), count(DISTINCT b)) AS lookalikes "
                f"FROM (SELECT {halves}, {tally}, min({label}) <> max({label}) AS mixed "
                f"{rows} GROUP BY 1, 2) r"
            )
        )
    end, start = (
        (as_floats(sides["last_time"])[0], as_floats(sides["first_time"])[1]) if span else (np.nan, np.nan)
    )
    if np.isnan(end) or np.isnan(start):
        return Overlap(**counts)
    return Overlap(**counts, train_end=float(end), test_start=float(start))


def count_in_memory(data: Dataset, is_test: Mask) -> Overlap:
    """The same counts, by DuckDB over the table's own buffers."""
    features = {f"c{place}": data.columns[name].data for place, name in enumerate(compared_columns(data))}
    known = {
        "side": is_test.astype(np.int8),
        "y": data.rows.target.values,
        "t": data.rows.times,
        "g": data.rows.groups,
    }
    columns = {
        name: pa.array(values, from_pandas=True) for name, values in known.items() if values is not None
    }
    if data.kept is not None:
        place = np.full(len(next(iter(data.columns.values())).data), -1)
        place[data.kept] = np.arange(len(data.kept))
        columns = {name: values.take(pa.array(place, mask=place < 0)) for name, values in columns.items()}
    time, group = (name if name in columns else None for name in "tg")
    with duckdb.connect(config={"temp_directory": ""}) as connection:
        connection.register("audited", pa.table({**columns, **features}))
        relation = Relation("duckdb", "audited", "side", "y", time, group, list(features))
        return count_overlap(lambda query: connection.sql(query).to_arrow_table(), relation)


def _one_row(table: pa.Table) -> dict[str, int]:
    return {name: int(value or 0) for name, value in table.to_pylist()[0].items()}
