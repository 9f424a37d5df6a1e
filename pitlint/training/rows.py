"""Which rows a value holds: where they were loaded, and each selection made since."""

import ast
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from msgspec import Struct

_MOST_LINEAGES = 32
_numbers = count()


class TimeOrder(NamedTuple):
    """The code that shows rows to be ordered in time."""

    node: ast.expr
    evidence: str
    declared: bool = False


class SplitCall(Struct, eq=False, kw_only=True):
    """One call that deals rows into a training side and a held-out side."""

    node: ast.expr
    name: str
    shuffled: bool
    clock: TimeOrder | None
    folds: bool = False
    discarded: bool = False
    """The other side is never kept, so the call only draws a sample."""


class RowSelection(NamedTuple):
    """A data source, a filter or slice, or one side of a `SplitCall`."""

    key: str | SplitCall
    held_out: bool = False


Lineage = tuple[RowSelection, ...]
Rows = frozenset[Lineage]
"""Several lineages after a concatenation; none for a scalar, a summary or a list of names."""

NO_ROWS: Rows = frozenset()


def new_rows() -> Rows:
    return frozenset({(_new_step(),)})


def narrowed(rows: Rows, *steps: RowSelection) -> Rows:
    return frozenset((*lineage, *steps) for lineage in rows)


def stacked(parts: Iterable[Rows]) -> Rows:
    rows = NO_ROWS.union(*parts)
    # Cutting and stacking a table again and again doubles its lineages each time.
    return narrowed(origins(rows), _new_step()) if len(rows) > _MOST_LINEAGES else rows or new_rows()


def other_side(rows: Rows) -> Rows:
    return frozenset(
        (*lineage[:-1], RowSelection(lineage[-1].key, not lineage[-1].held_out)) for lineage in rows
    )


def covers(wide: Rows, narrow: Rows) -> bool:
    """Whether all of `narrow` was taken from `wide`."""
    return bool(narrow) and all(_descends(lineage, wide) for lineage in narrow)


def reaches(wide: Rows, narrow: Rows) -> bool:
    """Whether some of `narrow` was taken from `wide`."""
    return any(_descends(lineage, wide) for lineage in narrow)


def apart(one: Rows, other: Rows) -> bool:
    return bool(one and other) and not reaches(one, other) and not reaches(other, one)


def origins(rows: Rows) -> Rows:
    return frozenset(lineage[:1] for lineage in rows)


def splits_of(rows: Rows, *, held_out: bool) -> dict[SplitCall, Rows]:
    """Each split that these rows lie on the given side of, with the rows that went into it."""
    found: dict[SplitCall, Rows] = {}
    for lineage in rows:
        for position, step in enumerate(lineage):
            if isinstance(step.key, SplitCall) and step.held_out == held_out and not step.key.discarded:
                found[step.key] = found.get(step.key, NO_ROWS) | {lineage[:position]}
    return found


def _new_step() -> RowSelection:
    return RowSelection(f"#{next(_numbers)}")


def _descends(lineage: Lineage, ancestors: Rows) -> bool:
    return any(lineage[: len(ancestor)] == ancestor for ancestor in ancestors)
