"""Where a result may be written, and in which format."""

import os
from collections.abc import Iterable
from pathlib import Path

from pitlint.config import Config
from pitlint.engines.reading.locating import covers
from pitlint.errors import PitlintError

_JSON_LINES = "FORMAT json"
_FORMATS = {
    ".parquet": "FORMAT parquet",
    ".pq": "FORMAT parquet",
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".jsonl": _JSON_LINES,
    ".ndjson": _JSON_LINES,
}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}


def copy_options(output: Path) -> str:
    """The options of DuckDB's COPY that write the format that the file's name asks for."""
    compression = _COMPRESSIONS.get(output.suffix.lower())
    options = _FORMATS.get((Path(output.stem) if compression else output).suffix.lower())
    if options is None:
        raise PitlintError(f"Cannot tell the format of {output}. End it in .parquet, .csv, .tsv or .jsonl.")
    return f"{options}, COMPRESSION {compression}" if compression else options


def check_output(output: Path, config: Config, other_inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would damage an input."""
    for path in (*input_paths(config), *map(str, other_inputs)):
        if covers(path, output):
            raise PitlintError(f"Refusing to write {output}: it would change the input {path}.")
    copy_options(output)
    if output.is_dir():
        raise PitlintError(f"Cannot write {output}: it is a folder.")
    if not output.parent.is_dir():
        raise PitlintError(f"Cannot write {output}: there is no folder {output.parent}.")
    if not os.access(output.parent, os.W_OK):
        raise PitlintError(f"Cannot write {output}: its folder is read-only.")


def input_paths(config: Config) -> list[str]:
    paths = (config.database, config.samples.path, *(table.path for table in config.tables.values()))
    return [path for path in paths if path]
