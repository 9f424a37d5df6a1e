"""Outcomes of earlier runs. The cache only ever saves time: whatever is wrong with it counts as a miss."""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from pitlint.durations import DAY
from pitlint.errors import PitlintError
from pitlint.linting.lineage import Lineage
from pitlint.linting.outcome import FileOutcome
from pitlint.linting.stamps import digest, files_at, program_stamp
from pitlint.saving import replacing

_KEPT_SECONDS = 30 * DAY.seconds
_ENDING = ".pitlint-cache"


class _Entry(Struct):
    key: bytes
    outcome: FileOutcome


class _Saved(Struct):
    entries: dict[bytes, msgspec.Raw] = {}
    """By path. Each is decoded only if its file is linted."""
    tables: dict[bytes, list[str]] = {}


class Cache:
    """One file for each working folder, outside the project so that nobody commits a verdict."""

    def __init__(self, lineage: Lineage, show_windows: bool) -> None:
        self._lineage = lineage
        self._started = time.time()
        self._program = program_stamp()
        self._file = _folder() / (digest(Path.cwd(), sys.prefix, show_windows).hex()[:32] + _ENDING)
        self._touched = cache(self._was_touched)
        self._changed = False
        self._saved = _Saved()
        with suppress(OSError, msgspec.DecodeError):
            data = self._file.read_bytes()
            if data[:32] == sha256(self._program + data[32:]).digest():
                self._saved = msgspec.msgpack.decode(data[32:], type=_Saved)
        lineage.earlier_tables = self._saved.tables

    def get(self, path: Path) -> FileOutcome | None:
        if (raw := self._saved.entries.get(os.fsencode(path))) is None or not path.is_file():
            return None
        entry = msgspec.msgpack.decode(raw, type=_Entry)
        if entry.key != self._key(path, entry.outcome):
            return None
        lookups = entry.outcome.lookups.items()
        unmoved = all(self._lineage.definers(table, path) == files for table, files in lookups)
        return entry.outcome if unmoved else None

    def put(self, path: Path, outcome: FileOutcome) -> None:
        # A pipe gives other text each time, and stamping it would use that text up.
        if (
            not outcome.reusable
            or not path.is_file()
            or any(map(self._touched, (str(path), *outcome.inputs)))
        ):
            return
        with suppress(UnicodeError):  # from a file name that is not Unicode
            entry = _Entry(self._key(path, outcome), outcome)
            self._saved.entries[os.fsencode(path)] = msgspec.Raw(msgspec.msgpack.encode(entry))
            self._changed = True

    def save(self) -> None:
        tables = self._lineage.tables or self._saved.tables
        if not self._changed and tables.keys() <= self._saved.tables.keys():
            return
        data = msgspec.msgpack.encode(_Saved(self._saved.entries, tables))
        with suppress(OSError, PitlintError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._file) as scratch:
                scratch.write_bytes(sha256(self._program + data).digest() + data)
            for other in self._file.parent.glob("*" + _ENDING):
                if other.stat().st_mtime < self._started - _KEPT_SECONDS:
                    other.unlink()

    def _key(self, path: Path, outcome: FileOutcome) -> bytes:
        definers = [file for files in outcome.lookups.values() for file in files]
        settings = [self._lineage.resolver.fingerprint(Path(f).parent) for f in (str(path), *definers)]
        return digest(settings, [self._lineage.stamp(file) for file in (str(path), *outcome.inputs)])

    def _was_touched(self, name: str) -> bool:
        """Whether it changed during this run, so that the outcome may be of an older text."""
        with suppress(OSError):
            return any(self._started <= Path(file).stat().st_ctime for file in files_at(name))
        return False


def _folder() -> Path:
    if chosen := os.environ.get("PITLINT_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    return Path(os.path.expanduser(base), "pitlint")  # noqa: PTH111 (Path raises when there is no home)
