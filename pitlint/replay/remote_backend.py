"""Replay on an engine whose tables are real: the script is rewritten to read stand-ins."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import sqlglot
from sqlglot import exp

from pitlint.config import Config, TableSource
from pitlint.engines import portable
from pitlint.engines.base import Engine
from pitlint.engines.duck import DuckEngine
from pitlint.engines.quoting import identifier
from pitlint.replay.backends import Backend, TypedView, read_time
from pitlint.replay.checkpoints import Time
from pitlint.sql.dates.meaning import reads_clock
from pitlint.sql.dialects.clocks import clock_type
from pitlint.sql.structure import dotted

_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}
_HEAD_ROWS = 1000


class RemoteBackend(Backend):
    def __init__(self, engine: Engine, config: Config, sql: str):
        super().__init__(engine, config)
        trees = portable.parse(sql, engine.dialect)
        self.statements = [tree.sql(engine.dialect) for tree in trees]
        self.tables = {}
        self._start = Time.of(datetime.now(UTC).isoformat(" "), "TIMESTAMPTZ")
        portable.run_statements(engine, trees, config, self._note_input)

    def native_sql(self, sql: str) -> str:
        # The other engines have no lenient strptime, so a time that is misspelled stops the run.
        return sqlglot.transpile(sql.replace("try_strptime(", "strptime("), "duckdb", self.engine.dialect)[0]

    def run(self, statements: Sequence[str], shown: Mapping[str, str], now: Time | None) -> str:
        views = {name: f"pitlint_shown_{number}" for number, name in enumerate(self.tables)}
        for name, query in shown.items():
            self.engine.define(views[name], self.native_sql(query))
        trees = portable.parse(";\n".join(statements), self.engine.dialect)
        stopped = [tree.transform(_at, now or self._start, self.engine.dialect) for tree in trees]
        return portable.run_statements(
            self.engine, stopped, self.config, lambda table: views.get(dotted(table))
        )

    def close(self) -> None:
        """Nothing of the user's was swapped."""

    def _note_input(self, table: exp.Table) -> None:
        name = dotted(table)
        if name not in self.tables:
            written = ".".join(part.sql(self.engine.dialect) for part in table.parts)
            self.tables[name] = self.relation(name, f"SELECT * FROM {written}")

    def _columns(self, view: str) -> dict[str, str]:
        return {
            name: exp.DataType.build(kind, dialect=self.engine.dialect, udt=True).sql("duckdb")
            for name, kind in self.engine.columns(view).items()
        }

    def _read_time(self, relation: TypedView, column: str, source: TableSource) -> Time | None:
        name = identifier(column)
        values = f"SELECT DISTINCT {name} FROM {relation.view} WHERE {name} IS NOT NULL LIMIT {_HEAD_ROWS}"
        head = self.engine.fetch(self.native_sql(values))
        with DuckEngine(Config(timezone=self.config.timezone), {"head": head}) as local:
            return read_time(local, TypedView(relation.name, "head", local.columns("head")), column, source)


def _at(node: exp.Expr, now: Time, dialect: str) -> exp.Expr:
    """A reading of the clock as a constant."""

    def present(kind: str) -> exp.Expr:
        zoned = now.cast("TIMESTAMPTZ") if kind == "TIMETZ" else now
        return sqlglot.parse_one(zoned.cast(kind).sql, read="duckdb")

    # These engines' keywords for the clock are not parsed as columns, so a column `sysdate` is just that.
    if not isinstance(node, exp.Column) and (kind := clock_type(node)):
        return present(kind)
    if not reads_clock(node, dialect):
        return node
    if node.is_string:
        days = _DAYS_AHEAD.get(node.name.lower())
        return present("TIMESTAMPTZ") if days is None else exp.paren(present("DATE") + days)
    if node.name.lower() == "age":  # which counts from today
        return exp.func("age", present("DATE"), node.expressions[0].transform(_at, now, dialect))
    return node
