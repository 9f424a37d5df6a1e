"""PostgreSQL. Queries run in read-only transactions, so no function that they call can change a table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict
from sqlglot import exp

from pitlint.config import Config
from pitlint.engines.quoting import identifier
from pitlint.engines.remote.base import IS_INPUT, RemoteEngine
from pitlint.engines.remote.postgres_catalog import IS_BEHIND, LOCKED, TIES
from pitlint.errors import PitlintError

# A server that stops answering is noticed within about a minute.
_PATIENCE = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
_STAGED = "pitlint_staged"
_ARROW_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "bytea": pa.binary(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "interval": pa.duration("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}


class PostgresEngine(RemoteEngine):
    dialect = "postgres"
    failures = (psycopg.Error,)

    def __init__(self, url: str, config: Config, replace: bool) -> None:
        super().__init__(url, config, replace)
        self._defined: dict[str, str] = {}
        self._read: set[int] = set()
        self._connected = False
        with self.explained():
            timeout = os.environ.get("PGCONNECT_TIMEOUT", 10)
            settings: dict[str, Any] = {**_PATIENCE, "connect_timeout": timeout, **conninfo_to_dict(url)}
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
            self._connected = True
            self._connection.execute(
                "SELECT set_config('TimeZone', %s, false), set_config('cursor_tuple_fraction', '1', false),"
                # Compiling a query with hundreds of aggregates takes longer than running it.
                " set_config('jit', 'off', false)",
                [config.timezone],
            )

    def columns(self, table: str) -> dict[str, str]:
        with self._transaction(read_only=True):
            described = self._run(f"SELECT * FROM {table} LIMIT 0").description or []
            return {column.name: column.type_display for column in described}

    def fetch(self, query: str) -> pa.Table:
        with self._transaction(read_only=True), self._connection.cursor("pitlint_rows") as cursor:
            cursor.execute(query.encode())
            described, rows = cursor.description or [], cursor.fetchall()
        arrays = [
            self._array([row[i] for row in rows], column.type_code) for i, column in enumerate(described)
        ]
        return pa.table(arrays, names=[column.name for column in described])

    def define(self, name: str, query: str, *, materialize: bool = False) -> None:
        with self._transaction(read_only=False):
            if name in self._defined:
                self._run(f"DROP {self._defined[name]} IF EXISTS pg_temp.{identifier(name)} CASCADE")
            if materialize:
                self._fill(name, query)
            else:
                self._run(f"CREATE TEMP VIEW {identifier(name)} AS {query}")
            self._read.update(self._values(LOCKED))
        self._defined[name] = "TABLE" if materialize else "VIEW"
        if materialize:
            with self.explained():
                self._run(f"ANALYZE pg_temp.{identifier(name)}")

    def close(self) -> None:
        self._connection.close()

    def _note_inputs(self, query: str) -> None:
        with self._transaction(read_only=True):
            self._run(f"SELECT FROM ({query}\n) AS query LIMIT 0")
            self._read.update(self._values(LOCKED))

    def _with_schema(self, table: exp.Table) -> exp.Table:
        """A bare name goes where CREATE TABLE would put it. DROP TABLE would search the whole path."""
        if not table.db:
            [schema] = self._values("SELECT current_schema()")
            if schema is None:
                raise PitlintError(f"No schema on the search_path exists. Write SCHEMA.{table.name}.")
            table.set("db", exp.to_identifier(schema, quoted=True))
        if table.db.lower().startswith("pg_temp"):
            raise PitlintError(f"A table in {table.db} would be gone when the build ends.")
        return table

    def _objection(self, table: exp.Table) -> str | None:
        name = table.sql(self.dialect)
        declared = [found for each in self._declared for found in self._declared_as(each)]

        def is_input(name: str) -> bool:
            given = {"read": list(self._read), "declared": declared, "table": name}
            return self._connection.execute(IS_BEHIND, given).rowcount > 0

        if is_input(name):
            return IS_INPUT
        comes_first = self._values(
            "SELECT (parse_ident(%(db)s))[1] = current_schema()", db=table.args["db"].sql(self.dialect)
        )
        if comes_first == [True] and is_input(table.this.sql(self.dialect)):
            return "it would hide the input of that name, which is later on the search_path"
        return next(iter(self._values(TIES, table=name)), None)

    def _exists(self, table: exp.Table) -> bool:
        # Asking about another database is an error.
        if table.catalog and table.catalog.lower() != self._connection.info.dbname.lower():
            return False
        return self._values("SELECT to_regclass(%(name)s)", name=table.sql(self.dialect)) != [None]

    def _store(self, query: str, table: exp.Table) -> int:
        name, staged = table.sql(self.dialect), f"pg_temp.{_STAGED}"
        self.define(_STAGED, query, materialize=True)
        with self._transaction(read_only=False):
            if replaces := self._replace and self._exists(table):
                self._run(f"LOCK TABLE ONLY {name}")
            # Again, since only running the query shows what its functions read.
            self._guard(table)
            if replaces:
                self._run(f"DROP TABLE {name} RESTRICT")
            count = self._run(f"CREATE TABLE {name} AS TABLE {staged}").rowcount
            self._run(f"DROP TABLE {staged}")
        return count

    def _fill(self, name: str, query: str) -> None:
        """A read-only transaction cannot create a temporary table, but it may fill one."""
        self._run(f"CREATE TEMP TABLE {identifier(name)} AS ({query}\n) WITH NO DATA")
        self._run("SET TRANSACTION READ ONLY")
        self._run(f"INSERT INTO pg_temp.{identifier(name)} ({query}\n)")

    @contextmanager
    def _transaction(self, *, read_only: bool) -> Iterator[None]:
        with self.explained(), self._connection.transaction():
            if read_only:
                self._run("SET TRANSACTION READ ONLY")
            yield

    def _run(self, statement: str) -> psycopg.Cursor[Any]:
        # Asking for binary results takes the protocol that allows only one statement.
        return self._connection.execute(statement.encode(), binary=True)

    def _values(self, query: str, **given: str) -> list[Any]:
        return [value for (value,) in self._connection.execute(query, given)]

    def _array(self, values: Sequence[Any], oid: int) -> pa.Array:
        known = self._connection.adapters.types.get(oid)
        if known and known.name in _ARROW_TYPES:
            kind = _ARROW_TYPES[known.name]
            return pa.array(values, kind if known.oid == oid else pa.list_(kind))
        if known and known.array_oid == oid:
            return pa.array(values)
        if known and known.name == "numeric":
            return _numbers(values)
        return pa.array([None if value is None else str(value) for value in values], pa.string())

    def _explain(self, error: BaseException) -> str:
        assert isinstance(error, psycopg.Error)
        reason = error.diag.message_primary or str(error).partition("\n")[0]
        if not self._connected:
            return f"Cannot connect to PostgreSQL: {reason}"
        if self._connection.closed:
            return f"Lost the connection to PostgreSQL, which undoes any unfinished write: {reason}"
        if isinstance(error, psycopg.errors.DependentObjectsStillExist):
            return f"PostgreSQL: {reason}: {error.diag.message_detail}."
        return " ".join(filter(None, [f"PostgreSQL: {reason}.", error.diag.message_hint]))


def _numbers(values: Sequence[Decimal | None]) -> pa.Array:
    """Decimals where 38 digits hold them all, else floats."""
    present = [value for value in values if value is not None]
    if present and all(value.is_finite() for value in present):
        scale = max(0, *(-int(value.as_tuple().exponent) for value in present))
        if max(0, *(value.adjusted() + 1 for value in present)) + scale <= 38:
            return pa.array(values, pa.decimal128(38, scale))
    return pa.array([None if value is None else float(value) for value in values], pa.float64())
