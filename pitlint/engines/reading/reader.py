"""From a file or a frame to the query that reads it."""

import glob
import os
from contextlib import closing
from itertools import count

from pitlint.config import TableSource
from pitlint.engines.base import Frame
from pitlint.engines.quoting import identifier, literal, literals
from pitlint.engines.reading.frames import to_arrow
from pitlint.engines.reading.locating import Files, locate, reach
from pitlint.engines.sandbox import Sandbox, explained


class Reader:
    def __init__(self, sandbox: Sandbox):
        self._sandbox = sandbox
        self._serial = count()

    def query(self, data: Frame, source: TableSource, name: str) -> str:
        """A query for the rows of `data`, which is a path or a frame."""
        if not isinstance(data, str | os.PathLike):
            registered = f"pitlint_frame_{next(self._serial)}"
            self._sandbox.connection.register(registered, to_arrow(data, name))
            return f"SELECT * FROM {registered}"
        files = locate(os.fspath(data))
        if files.format == "parquet":
            return _parquet(files)
        return f"SELECT * FROM {literal(str(files.root))}"


def _parquet(files: Files) -> str:
    partitioned = any(files.partitions(path) for path in files.paths)
    paths = literals(glob.escape(str(path)) for path in files.paths)
    options = f"hive_partitioning = {partitioned}, union_by_name = {len(files.paths) > 1}"
    return f"SELECT * FROM read_parquet({paths}, {options})"


def read_table(data, source=None, *, times=(), timezone="UTC", limit=None):
    source = source or TableSource()
    sandbox = Sandbox(reach(os.fspath(data)) if isinstance(data, str | os.PathLike) else [], timezone)
    with closing(sandbox), explained():
        query = Reader(sandbox).query(data, source, "table")
        return sandbox.connection.execute(query + (f" LIMIT {limit}" if limit is not None else "")).to_arrow_table()
