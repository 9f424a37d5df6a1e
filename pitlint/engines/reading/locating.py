"""From a declared path to the files that it names, and their format."""

import glob
import re
from pathlib import Path
from typing import Literal, NamedTuple

from pitlint.errors import PitlintError, did_you_mean

Format = Literal["parquet", "delimited", "json", "workbook", "duckdb"]

COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz", ".zip")
_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".psv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".duckdb", ".ddb", ".db"), "duckdb"),
}
_WILDCARD = re.compile(r"[*?[]")


class Files(NamedTuple):
    root: Path
    """The file itself, or the folder that holds them all."""
    paths: list[Path]
    format: Format

    def partitions(self, path: Path) -> dict[str, str]:
        """The `key=value` folders between the root and a file. Those above the root are not the table's."""
        folders = (part.partition("=") for part in path.relative_to(self.root).parts[:-1])
        return {key: value for key, equals, value in folders if equals}


def locate(declared: str) -> Files:
    if re.search(r"(?:^|/)\w\w+:/", declared):
        raise PitlintError(f"Cannot read {declared}: pitlint opens only local files. Download it first.")
    root = root_of(declared)
    if root.is_file():
        found = format_of(root)
        if found is None:
            raise PitlintError(
                f"Cannot tell the format of {declared}. "
                "pitlint reads .parquet, .csv, .tsv, .jsonl, .xlsx and .duckdb files."
            )
        return Files(root, [root], found)
    if not root.exists():
        beside = (path.name for path in root.parent.glob("*"))
        raise PitlintError(
            f"Cannot read {declared}: no such file or folder.{did_you_mean(root.name, beside)}"
        )
    if (root / "_delta_log").is_dir():
        raise PitlintError(
            f"{declared} is a Delta table, whose folder also holds deleted rows. Export it first."
        )
    pattern = str(_absolute(declared).relative_to(root))
    listed = root.glob("**/*" if pattern == "." else pattern)
    paths = sorted(path for path in listed if _is_data(path, root))
    formats = sorted({found for path in paths if (found := format_of(path))})
    if len(formats) != 1:
        problem = f"mixes {' and '.join(formats)} files" if formats else "holds no data files"
        raise PitlintError(f"{declared} {problem}. Name the files with a glob, such as `folder/*.csv`.")
    return Files(root, paths, formats[0])


def root_of(declared: str) -> Path:
    """The path itself if it exists, else the part of it before the first wildcard."""
    path = _absolute(declared)
    while not path.exists() and _WILDCARD.search(str(path)):
        path = path.parent
    return path


def reach(declared: str) -> list[Path]:
    """What DuckDB must be allowed to open in order to read a declared path."""
    root = root_of(declared)
    if root.is_dir():
        try:
            paths = locate(declared).paths
        except PitlintError:
            return []  # It is reported if a query names the table.
    else:
        paths = [root, Path(f"{root}.wal")] if format_of(root) in ("duckdb", None) else [root]
    return [*paths, *(Path(glob.escape(str(path))) for path in paths if _WILDCARD.search(str(path)))]


def covers(declared: str, file: Path) -> bool:
    """Whether a file, existing or not, would be read as part of a declared path."""
    root = root_of(declared)
    if not root.is_dir():
        return root.exists() and file.exists() and root.samefile(file)
    if not file.resolve().is_relative_to(root.resolve()):
        return False
    pattern = str(_absolute(declared).relative_to(root))
    return (
        pattern == "."
        or "**" in pattern
        or file.resolve().match(f"{glob.escape(str(root.resolve()))}/{pattern}")
    )


def format_of(path: Path) -> Format | None:
    if path.suffix.lower() in COMPRESSIONS:
        return _FORMATS.get(Path(path.stem).suffix.lower(), "delimited")
    return _FORMATS.get(path.suffix.lower())


def _absolute(declared: str) -> Path:
    return Path(declared).expanduser().absolute()


def _is_data(path: Path, root: Path) -> bool:
    # Spark and Hive leave _SUCCESS and .crc files beside the data, and Excel leaves ~$ locks.
    parts = path.relative_to(root).parts
    hidden = any(part.startswith((".", "_", "~$")) and "=" not in part for part in parts)
    return not hidden and format_of(path) is not None and path.is_file()
