"""The current rows of a Delta or Iceberg table, as its own library reads them.

They are streamed once into a Parquet file, which DuckDB can then scan often and in parallel.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pitlint.engines.reading.locating import REMOTE, Files
from pitlint.errors import PitlintError

_GROUP_ROWS = 1 << 17


def copy_snapshot(files: Files, copy: Path, limit: int | None) -> Path:
    """With a limit, the copy may end after the first row group that reaches it."""
    with _explained(files):
        if files.format == "delta":
            schema, batches = _delta_rows(files.root)
        else:
            from pitlint.engines.reading.iceberg import iceberg_rows

            schema, batches = iceberg_rows(files.root)
        written = 0
        texts = [field.name for field in schema if not pa.types.is_primitive(field.type)]
        with pq.ParquetWriter(copy, schema, use_dictionary=texts) as writer:
            for group in _row_groups(batch.cast(schema) for batch in batches):
                writer.write_table(group)
                written += len(group)
                if limit is not None and written >= limit:
                    break
    return copy


def _delta_rows(root: Path) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    from deltalake import DeltaTable

    table = DeltaTable(root.resolve().as_uri())
    for path in table.get_add_actions().column("path").to_pylist():
        if REMOTE.match(path) and not path.startswith("file:"):
            raise ValueError(f"it lists {path}, and pitlint opens only local files.")
    # One partition gives the same order of rows each time.
    scan = table.scan(session_config={"datafusion.execution.target_partitions": "1"})
    return pa.schema(table.schema().to_arrow()), pa.RecordBatchReader.from_stream(scan)


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    group, rows = [], 0
    for batch in batches:
        group.append(batch)
        rows += len(batch)
        if rows >= _GROUP_ROWS:
            yield pa.Table.from_batches(group)
            group, rows = [], 0
    if rows:
        yield pa.Table.from_batches(group)


@contextmanager
def _explained(files: Files) -> Iterator[None]:
    opening = f"Cannot read the {files.format.title()} table {files.root}"
    try:
        yield
    except ImportError as error:
        raise PitlintError(f'{opening}: {error}. In a clone: pip install ".[{files.format}]"') from error
    except Exception as error:  # Each library has errors of its own.
        raise PitlintError(f"{opening}: {str(error).strip() or type(error).__name__}") from error
