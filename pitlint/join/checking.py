"""Refusing a plan whose keys or times cannot be compared."""

from collections.abc import Iterator

from pitlint.availability import Describe
from pitlint.errors import PitlintError
from pitlint.join import types
from pitlint.join.plan import Plan, Rows


def check_types(plan: Plan, describe: Describe) -> None:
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
                types.check_keys(f"{source.table}.{own}", own_kind, f"{plan.samples}.{theirs}", their_kind)


def _clocks(seen: set[Rows]) -> Iterator[tuple[str, str]]:
    for rows in seen:
        for limit in (*rows.limits, *(late.known for late in rows.late)):
            yield rows.source.table, limit.column
