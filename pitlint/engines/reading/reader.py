"""From a file or a frame to the query that reads it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Iterable
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pitlint.config import TableSource
from pitlint.engines import database
from pitlint.engines.base import Frame
from pitlint.engines.columns import described
from pitlint.engines.quoting import identifier, literal, literals
from pitlint.engines.reading.dataframes import to_arrow
from pitlint.engines.reading.locating import Files, locate, reach
from pitlint.engines.reading.rows import TableQuery
from pitlint.engines.sandbox import DuckSandbox, explained
from pitlint.errors import PitlintError

if TYPE_CHECKING:
    import pyarrow as pa


def read_table(
    data: str | os.PathLike[str] | Frame,
    source: TableSource | None = None,
    *,
    times: Iterable[str] = (),
    timezone: str = "UTC",
    limit: int | None = None,
) -> pa.Table:
    """A file, folder, glob or frame as Arrow. The columns named in `times` become dates or timestamps."""
    with closing(DuckSandbox(files_of([data]), timezone)) as sandbox, explained():
        query = TableReader(sandbox, timezone).rows(data, source or TableSource(), "table", times).query()
        relation = sandbox.connection.sql(query)
        return (relation if limit is None else relation.limit(limit)).to_arrow_table()


def files_of(tables: Iterable[str | os.PathLike[str] | Frame]) -> list[Path]:
    """What a sandbox must allow for these tables to be read."""
    return [file for data in tables if isinstance(data, str | os.PathLike) for file in reach(os.fspath(data))]


class TableReader:
    """The modules for each format load on first use, so that a Parquet job pays for none of them."""

    def __init__(self, sandbox: DuckSandbox, timezone: str):
        self._connection = sandbox.connection
        self._scratch = sandbox.scratch
        self._timezone = timezone
        self._serial = count()

    def rows(self, data: Frame, source: TableSource, name: str, times: Iterable[str]) -> TableQuery:
        """`data` is a path or a frame, and `name` is what the user calls the table."""
        folded = {time.lower() for time in times}
        if not isinstance(data, str | os.PathLike):
            registered = f"pitlint_frame_{next(self._serial)}"
            self._connection.register(registered, to_arrow(data, name))
            return self.with_times(TableQuery(f"SELECT * FROM {registered}"), source, f"`{name}`", folded)
        files = locate(os.fspath(data))
        try:
            return self.with_times(self._file(files, source, name, folded), source, str(files.root), folded)
        except OSError as error:
            raise PitlintError(f"Cannot read {data}: {error.strerror or error}.") from error

    def with_times(
        self, rows: TableQuery, source: TableSource, shown: str, times: Iterable[str]
    ) -> TableQuery:
        """The same rows, with a reading for each of `times` that holds numbers or text."""
        folded = {time.lower() for time in times} - {name.lower() for name in rows.coded}
        coded = dict(rows.coded)
        for name, kind in described(self._connection, rows.stored) if folded else ():
            if name.lower() in folded and not kind.startswith(("TIMESTAMP", "DATE")):
                from pitlint.engines.reading.time_columns import TimeColumn

                column = TimeColumn(self._connection, rows.stored, name, shown)
                if coding := column.coding(kind, source, self._timezone):
                    coded[name] = coding
        return TableQuery(rows.stored, coded)

    def _file(self, files: Files, source: TableSource, name: str, times: Collection[str]) -> TableQuery:
        match files.format:
            case "parquet":
                return TableQuery(self._parquet(files))
            case "duckdb":
                return TableQuery(self._member(files, source.sheet, name))
            case "json":
                return self._json(files, source)
        return self._delimited(files, source, times)

    def _parquet(self, files: Files) -> str:
        if empty := next((path for path in files.paths if not path.stat().st_size), None):
            raise PitlintError(f"{empty} is empty.")
        keys = list(dict.fromkeys(key for path in files.paths for key in files.partitions(path)))
        paths = literals(glob.escape(str(path)) for path in files.paths)
        plain, partitioned = (
            f"read_parquet({paths}, union_by_name = {len(files.paths) > 1}, hive_partitioning = {hive})"
            for hive in (False, True)
        )
        if not keys or "=" not in str(files.root):
            return f"SELECT * FROM {partitioned if keys else plain}"
        # DuckDB would also take the folders above the table for partitions, and overwrite columns with them.
        own, types = (dict(described(self._connection, f"FROM {scan}")) for scan in (plain, partitioned))
        added = "".join(
            f", TRY_CAST({_partition(key)} AS {types[key]}) AS {identifier(key)}"
            for key in keys
            if key not in own
        )
        return f"SELECT *{added} FROM {plain}"

    def _member(self, files: Files, wanted: str | None, name: str) -> str:
        from pitlint.engines.reading.workbooks import choose

        if len(files.paths) > 1:
            raise PitlintError(f"{files.root} holds several DuckDB files. Name one.")
        members = database.attach(self._connection, files.paths[0])
        by_name = {member.dotted.removeprefix("main."): member for member in members}
        named = database.find(members, wanted or name)
        return (named or by_name[choose(sorted(by_name), wanted, files.paths[0], "table")]).query

    def _json(self, files: Files, source: TableSource) -> TableQuery:
        from pitlint.engines.reading.json_lines import read_json
        from pitlint.engines.reading.unpacking import as_utf8

        paths = [as_utf8(path, source.encoding, self._new_file) for path in files.paths]
        return read_json(self._connection, paths, source, str(files.root))

    def _delimited(self, files: Files, source: TableSource, times: Collection[str]) -> TableQuery:
        from pitlint.engines.reading.delimited import DelimitedFile, DelimitedTable
        from pitlint.engines.reading.unpacking import as_utf8
        from pitlint.engines.reading.workbooks import sheet_as_csv

        if files.format == "workbook":
            texts = [sheet_as_csv(path, source.sheet, self._new_file()) for path in files.paths]
            source = replace(source, delimiter=",")
        else:
            texts = [as_utf8(path, source.encoding, self._new_file) for path in files.paths]
        parts = [
            DelimitedFile(text, path, files.partitions(path))
            for text, path in zip(texts, files.paths, strict=True)
        ]
        return DelimitedTable(self._connection, source, str(files.root)).read(parts, times, self._new_file)

    def _new_file(self) -> Path:
        return self._scratch / f"text-{next(self._serial)}"


def _partition(key: str) -> str:
    """The value in the innermost `key=value` folder of a row's file."""
    pattern = rf".*[/\\]{re.escape(key)}=([^/\\]*)"
    return f"url_decode(regexp_extract(filename, {literal(pattern)}, 1))"
