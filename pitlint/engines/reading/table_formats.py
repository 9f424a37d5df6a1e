"""Telling Delta, Iceberg and Hudi tables from plain folders. Their folders also hold replaced rows."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from pitlint.errors import PitlintError

ICEBERG_METADATA = re.compile(r"v?(\d+)(?:-.+?)?(?:\.gz)?\.metadata\.json(?:\.gz)?")
"""The name of a metadata file. Group 1 is its version."""


class ManagedTable(NamedTuple):
    root: Path
    format: Literal["delta", "iceberg", "hudi"]

    def refusal(self, declared: str) -> PitlintError:
        """For any path that would read its files without its log."""
        advice = (
            "pitlint cannot read Hudi. Export the table to Parquet, and use that path."
            if self.format == "hudi"
            else f"Use the path {self.root}, and pick rows in the query."
        )
        return PitlintError(
            f"Cannot read {declared}: it reaches into the {self.format.title()} table {self.root}, "
            f"whose files also hold deleted and replaced rows. {advice}"
        )


def table_at(folder: Path) -> ManagedTable | None:
    # os.path.isdir is false for a folder that may not be entered, where Path.is_dir raises.
    is_folder = os.path.isdir
    if is_folder(folder / ".hoodie"):
        return ManagedTable(folder, "hudi")
    if is_folder(folder / "_delta_log"):
        return ManagedTable(folder, "delta")
    if is_folder(folder / "metadata") and iceberg_versions(folder):
        return ManagedTable(folder, "iceberg")
    return None


def table_around(path: Path) -> ManagedTable | None:
    """The nearest table that is or holds a path, whether the path or its links' target lies in it."""
    spellings = (Path(os.path.normpath(path.absolute())), Path(os.path.realpath(path)))
    folders = dict.fromkeys(folder for each in spellings for folder in (each, *each.parents))
    return next(filter(None, map(table_at, folders)), None)


def iceberg_versions(root: Path) -> dict[Path, int]:
    names = ((path, ICEBERG_METADATA.fullmatch(path.name)) for path in (root / "metadata").glob("*.json*"))
    return {path: int(name[1]) for path, name in names if name}
