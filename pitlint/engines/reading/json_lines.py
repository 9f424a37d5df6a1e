"""JSON Lines, or one JSON array of records."""

import glob
from collections.abc import Sequence
from pathlib import Path

import duckdb

from pitlint.config import TableSource
from pitlint.engines.columns import described
from pitlint.engines.quoting import identifier, literal, literals
from pitlint.engines.reading import spellings
from pitlint.engines.reading.inference import Inference, TextColumn
from pitlint.engines.reading.rows import TableQuery

_GUESSED = ("DATE", "TIME", "UUID")


def read_json(
    connection: duckdb.DuckDBPyConnection, paths: Sequence[Path], source: TableSource, shown: str
) -> TableQuery:
    """DuckDB finds the types from every record, but what it takes for dates is read as in a CSV file."""
    files = f"{literals(glob.escape(str(path)) for path in paths)}, hive_partitioning = false, records = true"
    detected = described(
        connection,
        f"FROM read_json({files}, sample_size = -1, maximum_sample_files = -1, "
        "map_inference_threshold = -1, field_appearance_threshold = 0)",
    )
    types = {name: "VARCHAR" if kind.startswith(_GUESSED) else kind for name, kind in detected}
    listed = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items())
    stored = f"SELECT * FROM read_json({files}, columns = {{{listed}}})"
    candidates = spellings.times(source.date_format)
    texts = [
        TextColumn(name, f"nullif({identifier(name)}, '')", candidates)
        for name, kind in types.items()
        if kind == "VARCHAR" and name not in source.text_columns
    ]
    found = Inference(connection, stored, shown).spellings(texts) if texts else []
    times = {text.name: each and each.as_time(text.cell) for text, each in zip(texts, found, strict=True)}
    return TableQuery(stored, {name: time for name, time in times.items() if time})
