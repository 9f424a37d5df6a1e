"""Refusing a plan whose keys or times cannot be compared."""

from collections.abc import Callable, Iterator

from pitlint.availability import Describe
from pitlint.engines.quoting import identifier
from pitlint.errors import PitlintError
from pitlint.join import types
from pitlint.join.plan import Plan, Rows

AllRows = Callable[[str, str], bool]
"""Whether no row of a table fails a condition in DuckDB SQL."""


def check_types(plan: Plan, describe: Describe, all_rows: AllRows = lambda table, condition: False) -> None:
    """`describe` gives DuckDB's names for types. A table that it cannot describe is not checked."""

    def kind(table: str, column: str) -> str | None:
        columns = describe(table) or {}
        return next((kind for name, kind in columns.items() if name.lower() == column.lower()), None)

    seen = {feature.rows._replace(where=None) for feature in plan.features}
    for table, column in [(plan.samples, plan.now.column), *sorted(set(_clocks(seen)))]:
        if (found := kind(table, column)) and found not in types.TIMES:
            raise PitlintError(f"The time {table}.{column} is {found}. It must be a date or a timestamp.")
    for source in sorted({rows.source for rows in seen}, key=str):
        for own, theirs in source.on:
            if (own_kind := kind(source.table, own)) and (their_kind := kind(plan.samples, theirs)):
                keys = [(source.table, own, own_kind), (plan.samples, theirs, their_kind)]
                if not _are_integers(keys, all_rows):
                    types.check_keys(
                        f"{source.table}.{own}", own_kind, f"{plan.samples}.{theirs}", their_kind
                    )


def _are_integers(keys: list[tuple[str, str, str]], all_rows: AllRows) -> bool:
    """Whether a float key holds only exact integers, as does one in which pandas met a missing value."""
    if {types.family(kind) for _, _, kind in keys} != {"exact", "float"}:
        return False
    bits = 24 if any(kind == "FLOAT" for _, _, kind in keys) else 53
    return all(
        all_rows(
            table,
            f"{identifier(key)} % 1 = 0 AND abs({identifier(key)}) < {2**bits} OR isnan({identifier(key)})",
        )
        for table, key, kind in keys
        if kind in types.FLOATS
    )


def _clocks(seen: set[Rows]) -> Iterator[tuple[str, str]]:
    for rows in seen:
        for limit in (*rows.limits, *(late.known for late in rows.late)):
            yield rows.source.table, limit.column
