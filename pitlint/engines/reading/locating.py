"""From a declared path to the files that it names, and their format."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Literal, NamedTuple

from pitlint.engines.reading.listing import Entry, Pattern, walk
from pitlint.engines.reading.partitions import partitions_of
from pitlint.engines.reading.table_formats import ICEBERG_METADATA, table_around, table_at
from pitlint.errors import PitlintError, did_you_mean

Format = Literal["parquet", "delimited", "json", "workbook", "duckdb", "delta", "iceberg"]

COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz", ".zip")
_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".psv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".duckdb", ".ddb", ".db"), "duckdb"),
}
_WILDCARD = re.compile(r"[*?[]")
REMOTE = re.compile(r"(?:^|/)\w\w+:/")
_NOT_DATA = re.compile(
    r"(?:readme|licen[cs]e|changelog)(?:\.txt)?|thumbs\.db|desktop\.ini|.*_\$folder\$"
    r"|.*\.(?:md|rst|pdf|docx?|html|png|jpe?g|svg|py|ipynb|r|sh|sql|toml|ya?ml)"  # Notes and code.
    r"|.*\.(?:crc|md5|sha\d+|dvc|lock|wal|bak|old|orig)|.*~"  # Checksums, locks and backups.
    r"|.*\.(?:te?mp|part|partial|crdownload|_copying_|inprogress(?:\..*)?)",  # Still being written.
    re.IGNORECASE,
)


class Files(NamedTuple):
    root: Path
    """The file itself, or the folder that holds them all."""
    paths: list[Path]
    """What DuckDB opens, which is nothing of a Delta or Iceberg table."""
    format: Format


def locate(declared: str) -> Files:
    if REMOTE.search(declared):
        raise PitlintError(f"Cannot read {declared}: pitlint opens only local files. Download it first.")
    try:
        return _locate(declared)
    except OSError as error:
        raise PitlintError(f"Cannot read {error.filename or declared}: {error.strerror}.") from error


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
    """Whether a file, existing or not, would be read as part of a declared path, or lie in its table."""
    root, real = root_of(declared), file.resolve()
    if (table := table_around(root)) and real.is_relative_to(table.root.resolve()):
        return True
    if not root.is_dir():
        return root.exists() and file.exists() and root.samefile(file)
    places, exists = {real, file.parent.resolve() / file.name}, file.exists()
    with suppress(PitlintError, OSError):  # It is reported if a query names the table.
        for entry in _entries(declared):
            if exists and entry.path.samefile(file):
                return True
            for place in places if entry.is_folder else ():
                if place.is_relative_to(entry.real):
                    below = place.relative_to(entry.real).parts
                    if reduce(Pattern.below, below, entry.pattern).matched:
                        return True
    return False


def format_of(path: Path) -> Format | None:
    """By its name, or else by its first bytes: Hive's files have no suffix."""
    packed = path.suffix.lower() in COMPRESSIONS
    if found := _FORMATS.get((Path(path.stem) if packed else path).suffix.lower()):
        return found
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                if file.read(4) == b"PAR1":
                    return "parquet"
    return "delimited" if packed else None


def is_data(path: Path) -> bool:
    """Whether a file that is found in a folder may hold rows, as far as its name tells."""
    return not _NOT_DATA.fullmatch(path.name)


def _locate(declared: str) -> Files:
    root = root_of(declared)
    if not root.exists():
        beside = (path.name for path in root.parent.glob("*"))
        raise PitlintError(
            f"Cannot read {declared}: no such file or folder.{did_you_mean(root.name, beside)}"
        )
    if root.is_file() and ICEBERG_METADATA.fullmatch(root.name):
        return Files(root, [], "iceberg")
    if table := table_around(root):
        if table.format == "hudi" or root != _absolute(declared) or not root.samefile(table.root):
            raise table.refusal(declared)
        return Files(root, [], table.format)
    paths = _data_files(declared) if root.is_dir() else [root]
    examples = {_known_format(path, root): path for path in reversed(paths)}
    if len(examples) != 1:
        problem = "holds no data files"
        if examples:
            such_as = " and ".join(str(examples[each].relative_to(root)) for each in sorted(examples))
            problem = f"mixes {' and '.join(sorted(examples))} files, such as {such_as}"
        raise PitlintError(f"{declared} {problem}. Name the files with a glob, such as `folder/*.csv`.")
    texts = {path.suffix.lower() == ".txt": path for path in paths}
    if len(texts) > 1:
        raise PitlintError(
            f"Cannot tell whether {texts[True]} is a note or holds rows, as {texts[False]} does. "
            "Rename it, or name the files with a glob, such as `folder/*.csv`."
        )
    return Files(root, paths, *examples)


def _known_format(path: Path, root: Path) -> Format:
    if found := format_of(path):
        return found
    advice = "" if path == root else " If it is not part of the table, name the others with a glob."
    raise PitlintError(
        f"Cannot tell the format of {path}. "
        f"pitlint reads .parquet, .csv, .tsv, .jsonl, .xlsx and .duckdb files.{advice}"
    )


def _data_files(declared: str) -> list[Path]:
    """Each file once, however many links lead to it. Writers leave empty files for parts without rows."""
    root = root_of(declared)
    found: dict[Path, Path] = {}
    for path, real, is_folder, _ in _entries(declared):
        table = table_around(real) if path.is_symlink() else table_at(real) if is_folder else None
        if table:
            raise table.refusal(declared)
        if is_folder or not is_data(path) or not path.stat().st_size:
            continue
        if (twin := found.setdefault(real, path)) != path:
            fewer, more = sorted((twin, path), key=lambda each: len(partitions_of(each, root)))
            if not set(partitions_of(fewer, root)) <= set(partitions_of(more, root)):
                raise PitlintError(f"{twin} and {path} are one file in two partitions. Remove a link.")
            found[real] = more
    return sorted(found.values())


def _entries(declared: str) -> Iterator[Entry]:
    root = root_of(declared)
    return walk(root, _absolute(declared).relative_to(root).parts)


def _absolute(declared: str) -> Path:
    return Path(declared).expanduser().absolute()
