"""Findings that a team has accepted for now, known by their text so that they may move."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pitlint.config.project import absolute, shown
from pitlint.errors import PitlintError
from pitlint.files import read_text
from pitlint.findings import Finding, Place
from pitlint.linting.outcome import FileOutcome, status_of
from pitlint.linting.source import Source
from pitlint.saving import replacing

VERSION = 1


class _Accepted(Struct, frozen=True, order=True):
    code: str
    cause: str
    columns: tuple[str, ...]

    def covers(self, other: "_Accepted") -> bool:
        """An old cause that reaches a new column is a new leak."""
        same_cause = self.cause.replace(" ", "").lower() == other.cause.replace(" ", "").lower()
        return self.code == other.code and same_cause and set(other.columns) <= set(self.columns)


class _Versioned(Struct):
    version: int


class _BaselineFile(_Versioned):
    files: dict[str, list[_Accepted]]


class Baseline:
    def __init__(self, path: Path, *, must_exist: bool = True) -> None:
        self.path = absolute(path)
        if must_exist and not self.path.exists():
            raise PitlintError(
                f"There is no baseline {shown(path)}. `pitlint lint --write-baseline` makes it."
            )
        self._files = self._read() if self.path.exists() else {}

    def accept(self, path: Path, outcome: FileOutcome, source: Source) -> None:
        """Put a file's findings in place of those that it had."""
        if outcome.file.status != "skipped":
            acceptable = (found for found in outcome.findings if found not in outcome.unchecked)
            self._files[self._key(path)] = sorted(_entry(found, source) for found in acceptable)

    def without_accepted(self, path: Path, outcome: FileOutcome, source: Source) -> FileOutcome:
        """Each entry hides one finding, so a copy of an accepted leak is still reported."""
        entries, kept = list(self._files.get(self._key(path), ())), []
        for found in outcome.findings:
            wanted = _entry(found, source) if entries and found not in outcome.unchecked else None
            if matches := [entry for entry in entries if wanted and entry.covers(wanted)]:
                entries.remove(min(matches, key=lambda entry: len(entry.columns)))
            else:
                kept.append(found)
        if len(kept) == len(outcome.findings):
            return outcome
        said = f"The findings in {shown(self.path)} are accepted."
        status = status_of(kept) if outcome.file.status == "findings" else outcome.file.status
        file = replace(outcome.file, status=status, assumptions=(*outcome.file.assumptions, said))
        return replace(outcome, file=file, findings=kept)

    def save(self) -> None:
        files = {key: entries for key, entries in sorted(self._files.items()) if entries}
        present = {key: entries for key, entries in files.items() if (self.path.parent / key).exists()}
        with replacing(self.path) as scratch:
            scratch.write_bytes(
                msgspec.json.format(msgspec.json.encode(_BaselineFile(VERSION, present))) + b"\n"
            )

    def _key(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.path.parent)).as_posix()

    def _read(self) -> dict[str, list[_Accepted]]:
        text = read_text(self.path).text
        try:
            if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
                raise PitlintError(f"{shown(self.path)} is a baseline of version {version}. Upgrade pitlint.")
            return msgspec.json.decode(text, type=_BaselineFile).files
        except msgspec.DecodeError as error:
            raise PitlintError(f"{shown(self.path)} is not a pitlint baseline: {error}.") from error


def _entry(found: Finding, source: Source) -> _Accepted:
    cause = source.at(Place(found.line, found.column, found.end_line, found.end_column))
    return _Accepted(found.code, " ".join(cause.split()), tuple(sorted(found.columns)))
