"""Outcomes of earlier runs. The cache only ever saves time: whatever is wrong with it counts as a miss."""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct

from pitlint.catalogue import pages
from pitlint.errors import PitlintError
from pitlint.files import MAX_TEXT_BYTES, replacing
from pitlint.linting.lineage import Lineage
from pitlint.linting.outcome import Outcome

_LIBRARIES = ("sqlglot", "jinja2", "charset_normalizer", "yaml", "pathspec", "msgspec")
_KEPT_SECONDS = 30 * 86_400
_ENDING = ".pitlint-cache"


class _Entry(Struct):
    key: bytes
    outcome: Outcome


class Cache:
    """One file for each working folder, outside the project so that nobody commits a verdict."""

    def __init__(self, lineage: Lineage, show_windows: bool) -> None:
        self._lineage = lineage
        self._started = time.time()
        self._program = _program_stamp()
        self._file = _folder() / (_digest(Path.cwd(), sys.prefix, show_windows).hex()[:32] + _ENDING)
        self._content = cache(_content_stamp)
        self._touched = cache(self._was_touched)
        self._changed = False
        self._entries: dict[bytes, msgspec.Raw] = {}
        with suppress(OSError, msgspec.DecodeError):
            data = self._file.read_bytes()
            if data[:32] == sha256(self._program + data[32:]).digest():
                self._entries = msgspec.msgpack.decode(data[32:], type=dict[bytes, msgspec.Raw])

    def get(self, path: Path) -> Outcome | None:
        if (raw := self._entries.get(os.fsencode(path))) is None:
            return None
        entry = msgspec.msgpack.decode(raw, type=_Entry)
        if entry.key != self._key(path, entry.outcome):
            return None
        lookups = entry.outcome.lookups.items()
        unmoved = all(self._lineage.definers(table, path) == files for table, files in lookups)
        return entry.outcome if unmoved else None

    def put(self, path: Path, outcome: Outcome) -> None:
        with suppress(UnicodeError):
            if outcome.reusable and not any(map(self._touched, (str(path), *outcome.inputs))):
                entry = _Entry(self._key(path, outcome), outcome)
                self._entries[os.fsencode(path)] = msgspec.Raw(msgspec.msgpack.encode(entry))
                self._changed = True

    def save(self) -> None:
        if not self._changed:
            return
        data = msgspec.msgpack.encode(self._entries)
        with suppress(OSError, PitlintError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._file) as scratch:
                scratch.write_bytes(sha256(self._program + data).digest() + data)
            for other in self._file.parent.glob("*" + _ENDING):
                if other.stat().st_mtime < self._started - _KEPT_SECONDS:
                    other.unlink()

    def _key(self, path: Path, outcome: Outcome) -> bytes:
        definers = [file for files in outcome.lookups.values() for file in files]
        settings = [self._lineage.resolver.fingerprint(Path(f).parent) for f in (str(path), *definers)]
        return _digest(settings, [self._content(file) for file in (str(path), *outcome.inputs)])

    def _was_touched(self, name: str) -> bool:
        """Whether it changed during this run, so that the outcome may be of an older text."""
        with suppress(OSError):
            return any(self._started <= Path(file).stat().st_ctime for file in _files_at(name))
        return False


def _folder() -> Path:
    if chosen := os.environ.get("PITLINT_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    return Path(os.path.expanduser(base), "pitlint")  # noqa: PTH111 (Path raises when there is no home)


def _digest(*parts: object) -> bytes:
    return sha256(repr(parts).encode(errors="backslashreplace")).digest()


def _files_at(name: str) -> list[str]:
    below = sorted(f"{folder}{os.sep}{file}" for folder, _, files in os.walk(name) for file in files)
    return below or [name]


def _content_stamp(name: str) -> bytes:
    return _digest([(file, _file_stamp(file)) for file in _files_at(name)])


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


def _program_stamp() -> bytes:
    """Changes with pitlint's own code and with any library's installation, and imports none of them."""
    own = sorted(Path(__file__).parents[1].rglob("*.py"))
    libraries = [Path(spec.origin) for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    profiles = os.environ.get("DBT_PROFILES_DIR")
    return _digest(sys.version, list(pages()), profiles, [_stat(file) for file in own + libraries])
