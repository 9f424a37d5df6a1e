"""The right answer for any query: run it for each sample time, on a copy of the tables as they stood then."""

import re
from datetime import datetime

import duckdb
import pyarrow as pa

from tests.oracle.clock import time_of
from tests.oracle.known import Moment

ROWS = "<rows>"
"""Stands among the leaking columns for samples that come, go or repeat."""
TODAY = datetime(2025, 4, 5)
EARLIER_SAMPLES = "earlier_samples"
"""The sample table without the rows that are there only because they are being predicted."""


class History:
    """`upkeep` maps a table to what its writer does to a row that has been wound back."""

    def __init__(self, settings, tables, upkeep=None):
        self._settings, self._tables, self._upkeep = settings, tables, upkeep or {}
        self._rows = {name: table.to_pylist() for name, table in tables.items()}
        self._samples = settings["samples"]
        samples = self._rows[self._samples["table"]]
        self._time_of = {row[self._samples["id"]]: row[self._samples["time"]] for row in samples}
        self._database = duckdb.connect(config={"threads": 1})
        self._database.execute(f"SET GLOBAL TimeZone = '{settings.get('timezone', 'UTC')}'")
        self._catalogs = {}

    def run(self, sql, time=None):
        result = self.table(sql, time)
        values = zip(*(column.to_pylist() for column in result.columns), strict=True)
        return as_rows(result.column_names, values)

    def table(self, sql, time=None):
        """The result on all the data, or for the samples at `time` on what was known."""
        now = time or TODAY
        sql = re.sub(r"(?i)now\(\)|current_timestamp", f"TIMESTAMP '{now}'", sql)
        sql = re.sub("(?i)current_date", f"CAST(TIMESTAMP '{now}' AS DATE)", sql)
        with self._database.cursor() as cursor:
            # The transaction is never committed, so a script leaves nothing behind.
            return cursor.execute(f"USE {self._catalog(time)}; BEGIN").sql(sql).to_arrow_table()

    def replayed(self, sql):
        """Each sample's rows as the query would have given them at its time, with today's label."""
        identity, label = self._samples["id"], self._samples.get("label")
        labels = {row[identity]: {label: row[label]} for row in self.run(sql) if label in row}
        return sorted(
            (
                row | labels.get(row[identity], {})
                for time in set(self._time_of.values())
                for row in self.run(sql, time)
                if self._time_of[row[identity]] == time
            ),
            key=_order,
        )

    def leaks(self, sql):
        """The columns that differ for some sample."""
        today, then = self._by_sample(self.run(sql)), self._by_sample(self.replayed(sql))
        found = set()
        for sample in {*today, *then}:
            one, other = today.get(sample, []), then.get(sample, [])
            if len(one) != len(other):
                found.add(ROWS)
            elif one != other:
                found.update(name for name in one[0] if _values(one, name) != _values(other, name))
        return frozenset(found)

    def _by_sample(self, rows):
        groups = {}
        for row in rows:
            groups.setdefault(row[self._samples["id"]], []).append(row)
        return groups

    def _catalog(self, time):
        if time not in self._catalogs:
            self._catalogs[time] = catalog = f"past{len(self._catalogs)}" if time else "today"
            self._database.execute(f"ATTACH ':memory:' AS {catalog}")
            for name, table in self._as_they_stood(time).items():
                self._database.from_arrow(table).create(f"{catalog}.main.{name}")
        return self._catalogs[time]

    def _as_they_stood(self, time):
        own = self._samples["table"]
        if time is None:
            return self._tables | {EARLIER_SAMPLES: self._tables[own]}
        moment = Moment(self._settings, time_of(time))
        rows = {
            name: list(map(self._upkeep.get(name, dict), moment.rows(name, rows)))
            for name, rows in self._rows.items()
        }
        unlisted = [row for row in moment.own_rows(self._rows[own]) if row not in rows[own]]
        rows |= {EARLIER_SAMPLES: rows[own], own: rows[own] + unlisted}
        return {
            name: pa.Table.from_pylist(table, self._tables.get(name, self._tables[own]).schema)
            for name, table in rows.items()
        }


def as_rows(names, values):
    """Dicts in an order of their own, with floats rounded and repeated names told apart."""
    names = [name + "'" * names[:place].count(name) for place, name in enumerate(names)]
    return sorted((dict(zip(names, map(_plain, row), strict=True)) for row in values), key=_order)


def _plain(value):
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if not isinstance(value, float):
        return value
    return round(value, 6) + 0.0 if value == value else "NaN"


def _order(row):
    first = next(iter(row.values()))
    return first if isinstance(first, int) else 0, repr(row)


def _values(rows, name):
    return sorted(repr(row.get(name)) for row in rows)
