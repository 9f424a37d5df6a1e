"""Spark. A caller's session gets its settings back, and keeps none of pitlint's views."""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError, Py4JNetworkError
from pyspark.errors import PySparkException
from sqlglot import exp

from pitlint.config import Config
from pitlint.engines.catalog import declared_paths
from pitlint.engines.duck import DuckEngine
from pitlint.engines.quoting import identifier
from pitlint.engines.remote.base import RemoteEngine, quoted_name
from pitlint.engines.remote.spark_sessions import open_session
from pitlint.errors import PitlintError

_WAREHOUSE = Path("spark-warehouse")
"""A local Spark makes this folder as soon as it looks a table up."""
_UNREACHABLE = re.compile(r"UNAVAILABLE|RETRIES_EXCEEDED|SESSION_CLOSED|stopped SparkContext|was shut down")


class SparkEngine(RemoteEngine):
    dialect = "spark"
    failures = (PySparkException, Py4JError, ConnectionError)

    def __init__(self, engine: object, config: Config, replace: bool) -> None:
        super().__init__(engine if isinstance(engine, str) else "", config, replace)
        self._undo = ExitStack()
        self._views: set[str] = set()
        self._unread = {
            name.rpartition(".")[2]: (name, path) for name, path in declared_paths(config).items()
        }
        if not _WAREHOUSE.exists():
            self._undo.callback(_remove_if_empty, _WAREHOUSE)
        try:
            with self.explained():
                self._session, is_ours = open_session(engine, config)
                self._started_here = is_ours and not str(engine).startswith("sc://")
                if is_ours:
                    self._undo.callback(self._session.stop)
                self._set("spark.sql.session.timeZone", config.timezone)
                self._set("spark.sql.variable.substitute", "false")  # `${x}` in a string stays text.
        except BaseException:
            self.close()
            raise

    def columns(self, table: str) -> dict[str, str]:
        with self.explained():
            return dict(self._frame(f"SELECT * FROM {table}").dtypes)

    def fetch(self, query: str) -> pa.Table:
        with self.explained():
            return self._frame(query).toArrow()

    def define(self, name: str, query: str, *, materialize: bool = False) -> None:
        self.note_inputs(query)
        with self.explained():
            frame = self._frame(query)
            self._show(name, frame.localCheckpoint() if materialize else frame)

    def close(self) -> None:
        with suppress(*self.failures):  # A lost session has nothing left to undo.
            self._undo.close()

    def _set(self, key: str, value: str) -> None:
        settings = self._session.conf
        before = settings.get(key, None)
        self._undo.callback(lambda: settings.unset(key) if before is None else settings.set(key, before))
        settings.set(key, value)

    def _frame(self, query: str) -> Any:
        for view in [view for view in self._unread if re.search(rf"(?i)\b{re.escape(view)}\b", query)]:
            name, path = self._unread.pop(view)
            if not self._session.catalog.tableExists(quoted_name(self.dialect, *name.split("."))):
                self._show(view, self._read(name, str(path)))
        # Spark runs a command as soon as it reads one, but takes only a query as a subquery.
        return self._session.sql(f"SELECT * FROM ({query}\n)")

    def _read(self, name: str, path: str) -> Any:
        """Spark reads Parquet itself. Other files go through pitlint's reader, so that they mean the same."""
        if "://" in path or path.endswith(".parquet") or any(Path(path).rglob("*.parquet")):
            return self._session.read.parquet(path)
        with DuckEngine(self.config) as local:
            rows = local.fetch(f"FROM {identifier(*name.split('.'))}")
        return self._session.createDataFrame(rows, _spark_schema(rows))

    def _show(self, name: str, frame: Any) -> None:
        if name in self._views:
            frame.createOrReplaceTempView(quoted_name(self.dialect, name))
            return
        frame.createTempView(quoted_name(self.dialect, name))
        self._views.add(name)
        self._undo.callback(self._session.catalog.dropTempView, name)

    def _exists(self, table: exp.Table) -> bool:
        catalog, name = self._session.catalog, table.sql(self.dialect)
        if self._started_here and not table.catalog and self._forgets_tables():
            raise PitlintError(
                f"This Spark has no metastore, so it would forget {name}. Write a .parquet file."
            )
        exists: bool = catalog.tableExists(name)
        if exists and catalog.getTable(name).tableType in ("VIEW", "TEMPORARY"):
            raise PitlintError(f"Refusing to write {name}: it is a view.")
        return exists

    def _forgets_tables(self) -> bool:
        settings = self._session.conf
        own_catalog = settings.get("spark.sql.defaultCatalog") != "spark_catalog"
        return not own_catalog and settings.get("spark.sql.catalogImplementation") == "in-memory"

    def _store(self, query: str, table: exp.Table) -> int:
        sql, name = self._session.sql, table.sql(self.dialect)
        beside = [part.name for part in table.parts[:-1]]
        new, old = (
            quoted_name(self.dialect, *beside, f"{table.name}_pitlint_{word}_{os.urandom(4).hex()}")
            for word in ("new", "old")
        )
        try:
            self._frame(query).write.saveAsTable(new)
            count: int = self._session.table(new).count()
            if not (self._replace and self._session.catalog.tableExists(name)):
                sql(f"ALTER TABLE {new} RENAME TO {name}")
                return count
            sql(f"ALTER TABLE {name} RENAME TO {old}")
            try:
                sql(f"ALTER TABLE {new} RENAME TO {name}")
            except BaseException:
                sql(f"ALTER TABLE {old} RENAME TO {name}")
                raise
            sql(f"DROP TABLE {old}")
            return count
        finally:
            with suppress(*self.failures):
                sql(f"DROP TABLE IF EXISTS {new}")

    def _explain(self, error: BaseException) -> str:
        text = str(error)
        if "JAVA_GATEWAY_EXITED" in text:
            return "Cannot start Spark. It needs Java 17 or later, on PATH or in JAVA_HOME."
        if isinstance(error, Py4JNetworkError | ConnectionError) or _UNREACHABLE.search(text):
            return "Cannot reach Spark, or lost the connection to it. No table was left half-written."
        # The plan and the Java stack follow the reason.
        return "Spark: " + " ".join(re.split(r"SQLSTATE|\n\tat |\nJVM stacktrace", text)[0].split())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _spark_schema(rows: pa.Table) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
