"""What data files show: where each table lies, and its column types."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pitlint import names
from pitlint.config import TableSource
from pitlint.engines import database
from pitlint.engines.reading import read_table
from pitlint.engines.reading.locating import COMPRESSIONS, format_of, is_data
from pitlint.engines.reading.table_formats import table_around
from pitlint.engines.sandbox import DuckSandbox
from pitlint.errors import PitlintError
from pitlint.linting.discovery import walk_all
from pitlint.progress import progress_bar
from pitlint.scaffold.survey import Kind, Survey, SurveyedTable

if TYPE_CHECKING:
    import pyarrow as pa

# Files with these endings are seldom tables, so they count only when the SQL names them.
_DOUBTFUL = (".txt", ".json", ".db", ".zip", ".tar")
_PARQUET_CODECS = (".gzip", ".snappy", ".zstd", ".lz4", ".br", ".brotli")
_PART = re.compile(r"part-|\d{6}_\d")
_HEAD_ROWS = 20
_DAY = re.compile(r"(19|20)\d\d[01]\d[0-3]\d")


def survey_data(folder: Path, survey: Survey) -> None:
    found = [(_table_name(path), path) for path in dict.fromkeys(_data_paths(folder))]
    with progress_bar("Reading tables", len(found)) as bar:
        # Of two files with one name, take the one whose types are stored.
        for name, path in sorted(found, key=lambda pair: format_of(pair[1]) != "parquet"):
            if format_of(path) == "duckdb":
                _note_database(path, survey)
            elif survey.find(name) or not set(_DOUBTFUL).intersection(map(str.lower, path.suffixes)):
                table = survey.table(name)
                if not table.path:
                    table.path = path
                    _note_columns(table, path, TableSource())
            bar.update()


def _data_paths(folder: Path) -> Iterator[Path]:
    """Files, but for those of a Delta, Iceberg or Hudi table, or of a folder that Spark or Hive wrote."""
    around = cache(table_around)
    for file in walk_all(folder):
        is_link = file.is_dir()
        if table := around(file if is_link else file.parent):
            if not is_link or file.samefile(table.root):
                yield file if is_link else table.root
        elif file.name.startswith(("_", "~$")) or "_temporary" in file.parts or not is_data(file):
            continue
        elif format_of(file) or (is_link and "=" in file.name):
            path = file.parent if _PART.match(file.name) or "=" in file.parent.name else file
            while "=" in path.name and path.is_dir():
                path = path.parent
            yield path if path != folder and path.is_relative_to(folder) else file


def _table_name(path: Path) -> str:
    plain = path.with_suffix("") if _is_codec(path.suffix) else path
    plain = plain.with_suffix("") if format_of(plain) else plain
    return plain.stem if _is_codec(plain.suffix) else plain.name


def _is_codec(suffix: str) -> bool:
    return suffix.lower() in (*COMPRESSIONS, *_PARQUET_CODECS)


def _note_database(path: Path, survey: Survey) -> None:
    if survey.database:
        return
    try:
        with closing(DuckSandbox([path, Path(f"{path}.wal")])) as sandbox:
            members = database.attach(sandbox.connection, path)
    except PitlintError:
        return  # Other programs call their files .db too.
    survey.database = path
    for member in reversed(members):
        table = survey.table(member.dotted.removeprefix("main."))
        if not table.path:
            _note_columns(table, path, TableSource(sheet=member.dotted))


def _note_columns(table: SurveyedTable, path: Path, source: TableSource) -> None:
    try:
        table.columns = _kinds(read_table(path, source, limit=0).schema)
        used = [name for name in map(table.spelled, table.used_as_time) if name in table.columns]
        has_times = any(kind != "other" for kind in table.columns.values())
        for name in used or (() if has_times else _possible_times(path, source)):
            if table.columns[name] == "other":
                table.columns[name] = _kind_as_time(name, path, source)
    except PitlintError as error:
        table.read_error = str(error)


def _possible_times(path: Path, source: TableSource) -> Iterator[str]:
    """Columns that are named as times, or whose first values look like 20250131."""
    head = read_table(path, source, limit=_HEAD_ROWS)
    for name in head.column_names:
        values = [str(value) for value in head[name].drop_null().to_pylist()]
        if names.is_time(name) or (values and not names.is_id(name) and all(map(_DAY.fullmatch, values))):
            yield name


def _kind_as_time(column: str, path: Path, source: TableSource) -> Kind:
    """Text, and numbers such as 20250131, show their grain once they are read as times."""
    with suppress(PitlintError):
        return _kinds(read_table(path, source, times=[column], limit=1).schema)[column]
    return "other"


def _kinds(schema: pa.Schema) -> dict[str, Kind]:
    from pyarrow.types import is_date, is_timestamp

    return {
        f.name: "date" if is_date(f.type) else "timestamp" if is_timestamp(f.type) else "other"
        for f in schema
    }
