"""Engines that hold the data themselves: PostgreSQL and Spark."""

import re
from importlib.util import find_spec

from pitlint.config import Config
from pitlint.engines.remote.base import RemoteEngine
from pitlint.errors import PitlintError

__all__ = ["RemoteEngine", "connect"]

_POSTGRES = re.compile(r"postgres(ql)?://.*", re.DOTALL)
_SPARK = re.compile(r"spark|yarn|local(\[.*\])?|(spark|sc|k8s)://.*", re.DOTALL)


def connect(engine: object, config: Config, *, replace: bool = False) -> RemoteEngine:
    """`engine` is a URL, a Spark master or a SparkSession. `replace` lets `write` replace a table."""
    if isinstance(engine, str) and _POSTGRES.fullmatch(engine):
        _require("psycopg", "postgres")
        from pitlint.engines.remote.postgres import PostgresEngine

        return PostgresEngine(engine, config, replace)
    if _SPARK.fullmatch(engine) if isinstance(engine, str) else hasattr(engine, "createDataFrame"):
        _require("pyspark", "spark")
        from pitlint.engines.remote.spark import SparkEngine

        return SparkEngine(engine, config, replace)
    # Not repeated, since it may hold a password.
    raise PitlintError(
        "The engine must be postgresql://USER@HOST/DATABASE, spark, local[*], spark://HOST:PORT, "
        "sc://HOST:PORT or a SparkSession."
    )


def _require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise PitlintError(f'This engine needs {module}. In a clone: pip install ".[{extra}]"')
