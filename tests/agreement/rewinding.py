"""The plainest replay there is: one copy of the tables for each sample time, as they stood then."""

from functools import cache

import duckdb

from tests.agreement.tables import tables

ROWS = "<rows>"
TODAY = "2025-03-01 00:00:00"
KNOWN = {
    "samples": "* REPLACE (IF(event_time + INTERVAL 2 DAY <= $t, label, NULL) AS label) FROM $table WHERE event_time <= $t",
    "orders": "* REPLACE (IF(delivered_at <= $t, delivered_at, NULL) AS delivered_at) FROM $table WHERE dt <= $t",
    "payments": "* FROM $table WHERE paid_at <= $t",
    "shipments": "* FROM $table WHERE loaded_at <= $t",
    "readings": "* FROM $table WHERE read_at + INTERVAL 1 DAY <= $t",
    "daily": "* FROM $table WHERE day + INTERVAL 1 DAY <= $t",
    "tiers": "* REPLACE (IF(valid_to <= $t, valid_to, NULL) AS valid_to) FROM $table WHERE valid_from <= $t",
    "users": "* FROM $table",
}


class History:
    def __init__(self, seed):
        data = tables(seed)
        self._today = duckdb.connect(config={"threads": 1})
        self._today.execute("SET GLOBAL TimeZone = 'UTC'")
        for name, table in data.items():
            self._today.from_arrow(table).create(name)
        self._times = [str(time) for time in data["samples"]["event_time"].to_pylist()]
        self._pasts = {
            time: self._rewound(index, time) for index, time in enumerate(sorted(set(self._times)))
        }

    def _rewound(self, index, time):
        past = self._today.cursor()
        past.execute(f"CREATE SCHEMA past{index}; USE past{index}")
        for name, known in KNOWN.items():
            query = known.replace("$table", f"main.{name}").replace("$t", f"TIMESTAMP '{time}'")
            past.execute(f"CREATE TABLE {name} AS SELECT {query}")
        return past

    def result(self, sql, time=None):
        """Each column's values by sample, with the rows themselves as one more column."""
        connection = self._pasts[time] if time else self._today
        cursor = connection.execute(sql.replace("now()", f"TIMESTAMP '{time or TODAY}'"))
        names, rows = (
            [column[0] for column in cursor.description],
            sorted(cursor.fetchall(), key=lambda row: row[0]),
        )
        columns = {ROWS: [(row[0], None) for row in rows]}
        for index, name in enumerate(names[1:], 1):
            columns[name] = [
                (row[0], round(row[index], 8) if isinstance(row[index], float) else row[index])
                for row in rows
            ]
        return columns

    def leaks(self, sql, today):
        found = set()
        for time in self._pasts:
            then = self.result(sql, time)
            for name in today:
                before, after = (
                    [cell for cell in side[name] if self._times[cell[0]] == time] for side in (then, today)
                )
                found |= {name} if before != after else set()
        return frozenset(found)


history = cache(History)
