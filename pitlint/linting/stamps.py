"""Short values that change when something that a verdict depends on does."""

import os
import sys
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from pitlint.catalogue import pages
from pitlint.files import MAX_TEXT_BYTES

_LIBRARIES = ("sqlglot", "jinja2", "chardet", "yaml", "pathspec", "msgspec")


def digest(*parts: object) -> bytes:
    return sha256(repr(parts).encode(errors="backslashreplace")).digest()


def files_at(name: str) -> list[str]:
    below = sorted(f"{folder}{os.sep}{file}" for folder, _, files in os.walk(name) for file in files)
    return below or [name]


def content_stamp(name: str) -> bytes:
    """Of a file, of everything in a folder, or of there being nothing at that path."""
    return digest([(file, _file_stamp(file)) for file in files_at(name)])


def _file_stamp(name: str) -> object:
    try:
        size, modified = _stat(Path(name))
        # The time counts too: it decides whether dbt's manifest is still current.
        return size, modified, size <= MAX_TEXT_BYTES and sha256(Path(name).read_bytes()).digest()
    except OSError as error:
        return error.errno


def _stat(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def program_stamp() -> bytes:
    """Changes with pitlint's own code and with any library's installation, and imports none of them."""
    own = sorted(Path(__file__).parents[1].rglob("*.py"))
    libraries = [Path(spec.origin) for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    profiles = os.environ.get("DBT_PROFILES_DIR")
    return digest(sys.version, list(pages()), profiles, [_stat(file) for file in own + libraries])
