"""Whether a script gets a `yyyymmdd`, epoch or text column as a time, or as what the file stores.

SQL written for a clean file says `dt - INTERVAL 7 DAY`; SQL written for this file says
`dt BETWEEN 20250101 AND 20250131`. Both must work. A column is a time unless the SQL plainly
uses it otherwise, and a choice that DuckDB cannot bind gives way to the next.
"""

from collections.abc import Callable

import duckdb

from pitlint.engines.catalog import Catalog
from pitlint.engines.reading.rows import Coding
from pitlint.engines.statements import Program
from pitlint.errors import PitlintError

TableColumn = tuple[str, str]
_TYPE_ERRORS = (duckdb.BinderException, duckdb.ConversionException)


def fit_time_forms(catalog: Catalog, program: Program, bind: Callable[[], object]) -> None:
    """Call `bind` until it passes with the most fitting forms; else raise its error under those."""
    failures: dict[frozenset[TableColumn], PitlintError] = {}
    coded: dict[TableColumn, Coding] = {}
    stored: frozenset[TableColumn] = frozenset()
    while True:
        _store(catalog, stored)
        failure = _failure_of(bind)
        before, coded = coded, _coded(catalog)
        # An attempt that gets further loads more tables, and then the earlier ones prove nothing.
        if coded != before:
            failures.clear()
        if failure:
            failures[stored] = failure
        choices = _choices(coded, program)
        best = next((choice for choice in choices if choice not in failures), None)
        if best is None:
            raise failures[choices[0]]
        if best == stored:
            return
        stored = best


def _failure_of(bind: Callable[[], object]) -> PitlintError | None:
    try:
        bind()
    except PitlintError as error:
        # The reader's own complaint about a time is void if the SQL wants the text.
        if not isinstance(error.__cause__, (*_TYPE_ERRORS, duckdb.InvalidInputException)):
            raise
        return error
    return None


def _choices(coded: dict[TableColumn, Coding], program: Program) -> list[frozenset[TableColumn]]:
    """The sets of columns to leave as stored, best first."""
    used: set[TableColumn] = set()
    cast: set[str] = set()
    if set(coded.values()) - {"iso"}:
        from pitlint.engines.time_uses import cast_to_time, used_as_stored

        uses = used_as_stored([*program.steps, program.query])
        cast = cast_to_time([*program.steps, program.query])
        used = {column for column, coding in coded.items() if (column[1].lower(), coding) in uses}

    def alike(*codings: Coding) -> frozenset[TableColumn]:
        return frozenset(column for column, coding in coded.items() if coding in codings)

    # Numbers are compared with numbers, so one column's use speaks for all those coded like it.
    numbers = alike(*(coded[column] for column in used if coded[column] != "date"))
    choices = [
        numbers | used,
        frozenset(used),
        frozenset(),
        *(alike(coding) for coding in ("epoch", "yyyymmdd")),
        *(frozenset([column]) for column in coded),
        alike("date"),
        alike("epoch", "yyyymmdd", "date"),
        frozenset(coded),
    ]
    times = {column for column in alike("epoch", "yyyymmdd") - used if column[1].lower() in cast}
    return [choice - times for choice in choices]


def _coded(catalog: Catalog) -> dict[TableColumn, Coding]:
    return {
        (table.name, column): time.coding
        for table in catalog.loaded.values()
        for column, time in table.rows.coded.items()
    }


def _store(catalog: Catalog, stored: frozenset[TableColumn]) -> None:
    for table in catalog.loaded.values():
        columns = frozenset(column for name, column in stored if name == table.name)
        if columns != table.as_stored:
            table.as_stored = columns
            catalog.show(table, table.query)
