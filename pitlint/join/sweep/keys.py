"""Small integers in place of keys."""

from typing import NamedTuple

import numpy as np

from pitlint.engines.duck import DuckEngine
from pitlint.engines.quoting import identifier
from pitlint.join.sweep.arrays import Array, numbers, present, whole

ROW = "_pitlint_row"
"""Numbers the samples from 0."""


class Coding(NamedTuple):
    codes: Array
    """Each sample's code."""
    keys: int
    """How many codes there are. The last is for NULL keys."""
    sql: str
    """A scanned row's code plus `first_key`."""
    join: str = ""
    first_key: int = 0


def no_keys(samples: int) -> Coding:
    return Coding(np.zeros(samples, np.int32), 2, "CAST(0 AS BIGINT)")


def dense_coding(engine: DuckEngine, samples: str, key: str) -> Coding | None:
    """Integers that lie close together are their own codes, and need no hashing."""
    column = whole(engine.fetch(f"SELECT CAST({identifier(key)} AS BIGINT) FROM {samples}")[0])
    keys, valid = numbers(column), present(column)
    real = keys[valid] if column.null_count else keys
    first, last = (int(real.min()), int(real.max())) if len(real) else (0, 0)
    if last - first > min(4 * len(keys) + 100_000, 2**30):
        return None
    codes = (keys - first).astype(np.int32)
    codes[~valid] = last - first + 1
    return Coding(codes, last - first + 2, "CAST(key0 AS BIGINT)", first_key=first)


def hashed_coding(engine: DuckEngine, samples: str, count: int, keys: tuple[str, ...], table: str) -> Coding:
    """DuckDB matches the keys, so equality is its own. `table` is made to hold them."""
    columns = ", ".join(f"{identifier(key)} AS key{n}" for n, key in enumerate(keys))
    engine.define(table, f"SELECT DISTINCT {columns} FROM {samples}", materialize=True)
    [(distinct,)] = engine.rows(f"SELECT count(*) FROM {table}")
    join = f"JOIN {table} ON " + " AND ".join(f"source.key{n} = {table}.key{n}" for n in range(len(keys)))
    found = engine.fetch(
        f"SELECT {ROW}, {table}.rowid FROM (SELECT {ROW}, {columns} FROM {samples}) AS source {join}"
    )
    codes = np.full(count, distinct, np.int32)
    codes[numbers(whole(found[0]))] = numbers(whole(found[1]))
    return Coding(codes, int(str(distinct)) + 1, f"{table}.rowid", join)
