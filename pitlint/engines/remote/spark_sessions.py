"""Starting or reaching a Spark session."""

import logging
import sys
import warnings
from importlib.util import find_spec
from typing import Any

from pyspark.sql import SparkSession

from pitlint.config import Config
from pitlint.errors import PitlintError

_CONNECT_RETRIES = 4
"""Spark Connect would go on trying for ten minutes."""


def open_session(engine: object, config: Config) -> tuple[Any, bool]:
    """The session, and whether it is ours to stop."""
    if not isinstance(engine, str):
        return engine, False
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        if engine.startswith("sc://"):
            return _reach(engine), True
        if running := SparkSession.getActiveSession():
            return running, False
        return _start(engine, config), True


def _reach(url: str) -> Any:
    if find_spec("grpc") is None:
        raise PitlintError(
            "Spark Connect needs more packages. Install them with: pip install 'pyspark[connect]'"
        )
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    session = ConnectSession(url)
    session.client.set_retry_policies([DefaultPolicy(max_retries=_CONNECT_RETRIES)])
    return session


def _start(master: str, config: Config) -> Any:
    builder = SparkSession.builder.appName("pitlint").config("spark.log.level", "OFF")
    builder = builder.config("spark.ui.showConsoleProgress", sys.stderr.isatty())
    if master != "spark":
        builder = builder.master(master)
    if master.startswith("local"):
        builder = builder.config(map={"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"})
    if not all(table.path for table in (config.samples, *config.tables.values())):
        builder = builder.enableHiveSupport()
    session = builder.getOrCreate()
    # It would log each error as JSON before pitlint reports it.
    logging.getLogger("SQLQueryContextLogger").disabled = True
    return session
