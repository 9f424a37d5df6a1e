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


class SplitTable(NamedTuple):
    """A table and its columns as SQL text. `side` is 1 for a test row, 0 for training, NULL for neither."""

    dialect: str
    table: str
    side: str
    label: str
    time: str | None
    group: str | None
    id: str | None
    compared: list[str]

    @property
    def rows(self) -> str:
        return f"FROM {self.table} WHERE ({self.side}) IS NOT NULL AND {self.label} IS NOT NULL"

    def fingerprint(self, columns: list[str]) -> str:
        return FINGERPRINTS[self.dialect](columns)

    def tally(self, varying: list[str]) -> str:
        """For a GROUP BY: its test rows, whether it is on both sides, and whether `varying` varies in it."""
        value = self.fingerprint(varying)
        sides = f"sum({self.side}) AS tests, min({self.side}) <> max({self.side}) AS shared"
        return f"{sides}, min({value}) <> max({value}) AS mixed"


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
    repeats: int = 0
    """Those of them that have the training row's id as well."""
    lookalikes: int = 0
    """Distinct rows that the more distinctive half of the columns cannot tell apart."""


def compared_columns(data: Dataset) -> list[str]:
    """What makes a row a copy, in order of variety so that every other one makes an even half."""
    names = [name for name, column in data.columns.items() if column.kind in ("number", "category", "text")]
    return sorted(names, key=lambda name: -data.variety(name))


def identifying_column(data: Dataset) -> str | None:
    return next((name for name, column in data.columns.items() if column.kind == "id"), None)


def count_overlap(fetch: Fetch, relation: SplitTable) -> Overlap:
    span = f", min({relation.time}) AS first_time, max({relation.time}) AS last_time" if relation.time else ""
    sides = fetch(
        f"SELECT {relation.side} AS side, count(*) AS n{span} {relation.rows} GROUP BY 1 ORDER BY 1"
    )
    counts = dict(zip(("train_rows", "test_rows"), sides["n"].to_pylist(), strict=True))
    if relation.group:
        counts |= _one_row(fetch(_shared_groups(relation, relation.group)))
    if len(relation.compared) > 1:
        counts |= _one_row(fetch(_twins(relation)))
    if relation.id and counts.get("twins"):
        counts |= _one_row(fetch(_repeats(relation, relation.id)))
    if relation.time:
        end, start = as_floats(sides["last_time"])[0], as_floats(sides["first_time"])[1]
        if not np.isnan(end + start):
            return Overlap(**counts, train_end=float(end), test_start=float(start))
    return Overlap(**counts)


def count_in_memory(data: Dataset, is_test: Mask) -> Overlap:
    """The same counts, by DuckDB over the table's own buffers."""
    features = {f"c{place}": data.columns[name].data for place, name in enumerate(compared_columns(data))}
    named = identifying_column(data)
    known = {
        "side": is_test.astype(np.int8),
        "y": data.rows.target.values,
        "t": data.rows.times,
        "g": data.rows.groups,
        "i": None if named is None else data.columns[named].values(),
    }
    columns = {
        name: pa.array(values, from_pandas=True) for name, values in known.items() if values is not None
    }
    if data.kept is not None:
        place = np.full(len(next(iter(data.columns.values())).data), -1)
        place[data.kept] = np.arange(len(data.kept))
        columns = {name: values.take(pa.array(place, mask=place < 0)) for name, values in columns.items()}
    time, group, id = (name if name in columns else None for name in "tgi")
    with duckdb.connect(config={"temp_directory": ""}) as connection:
        connection.register("audited", pa.table({**columns, **features}))
        relation = SplitTable("duckdb", "audited", "side", "y", time, group, id, list(features))
        return count_overlap(lambda query: connection.sql(query).to_arrow_table(), relation)


def _shared_groups(relation: SplitTable, group: str) -> str:
    groups = (
        f"SELECT {relation.tally([relation.label])} {relation.rows} AND {group} IS NOT NULL GROUP BY {group}"
    )
    counts = "count(*) AS shared_groups, sum(tests) AS rows_in_shared_groups"
    return f"SELECT {counts} FROM ({groups}) g WHERE shared"


def _twins(relation: SplitTable) -> str:
    one, other = (relation.fingerprint(relation.compared[start::2]) for start in (0, 1))
    distinct = (
        f"SELECT {one} AS a, {other} AS b, {relation.tally([relation.label])} {relation.rows} GROUP BY 1, 2"
    )
    return (
        "SELECT sum(CASE WHEN shared THEN tests END) AS twins, "
        "sum(CASE WHEN shared AND mixed THEN tests END) AS conflicting_twins, "
        f"count(*) - greatest(count(DISTINCT a), count(DISTINCT b)) AS lookalikes FROM ({distinct}) r"
    )


def _repeats(relation: SplitTable, id: str) -> str:
    """None count if most shared ids hold different rows: each side was then numbered on its own."""
    tally = relation.tally([relation.label, *relation.compared])
    same = "sum(CASE WHEN NOT mixed THEN tests END)"
    return (
        f"SELECT CASE WHEN {same} > 0.9 * sum(tests) THEN {same} END AS repeats "
        f"FROM (SELECT {tally} {relation.rows} AND {id} IS NOT NULL GROUP BY {id}) r WHERE shared"
    )


def _one_row(table: pa.Table) -> dict[str, int]:
    return {name: int(value or 0) for name, value in table.to_pylist()[0].items()}
