"""`-- pitlint: ignore[PIT001] reason`."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pitlint.catalogue import find_page
from pitlint.config.comments import directives
from pitlint.errors import PitlintError
from pitlint.findings import Finding, Place, Rule
from pitlint.linting.source import Source

UNUSED_SUPPRESSION = Rule("PIT902", "unused-suppression")
BAD_SUPPRESSION = Rule("PIT903", "bad-suppression")

_MEANT = re.compile(r"(ignore|disable|noqa|skip)\b", re.IGNORECASE)
_WELL_FORMED = re.compile(r"ignore\s*\[([^\]]+)\](.*)", re.IGNORECASE)
_UP_TO_CODE = re.compile(r"(?:\s++|(?:--|#|/\*)[^\r\n]*+)*+")
_FORM = "Write it as `pitlint: ignore[PIT001] why this is no leak`."


class _Suppression(NamedTuple):
    code: str
    place: Place
    covers: int
    """The line that it speaks for: its own, or the next with code if it stands alone."""


class Suppressions:
    """One file's suppressions, and which of them have been needed."""

    def __init__(self, source: Source) -> None:
        self._path = source.name
        self._by_code: dict[str, list[_Suppression]] = {}
        self._used: set[_Suppression] = set()
        self.malformed: list[Finding] = []
        for part in source.parts():
            for body, start, end, alone in directives(part.text):
                if _MEANT.match(body):
                    code = _UP_TO_CODE.match(part.text, end)
                    covered = code.end() if alone and code else start
                    line = source.lines.place(*part.origin(covered, covered)).line
                    self._add(body, source.lines.place(*part.origin(start, end)), line)

    def silence(self, found: Finding) -> bool:
        """Whether a finding is suppressed."""
        lines = range(found.line, max(found.line, found.end_line) + 1)
        matching = [s for s in self._by_code.get(found.code, ()) if s.covers in lines or not found.line]
        self._used.update(matching)
        return bool(matching)

    def unused(self, disabled: Collection[str], remaining: list[Finding]) -> Iterator[Finding]:
        """A finding for each suppression that silenced nothing, unless its rule is off."""
        for code, suppressions in self._by_code.items():
            lines = [found.line for found in remaining if found.code == code]
            for unused in (s for s in suppressions if code not in disabled and s not in self._used):
                help = f"Remove it, or move it to line {lines[0]}." if lines else "Remove it."
                message = f"There is no {code} here to ignore."
                yield UNUSED_SUPPRESSION.finding("warning", self._path, message, help, place=unused.place)

    def _add(self, body: str, place: Place, covers: int) -> None:
        try:
            for code in _codes(body):
                self._by_code.setdefault(code, []).append(_Suppression(code, place, covers))
        except PitlintError as error:
            found = BAD_SUPPRESSION.finding("warning", self._path, str(error), _FORM, place=place)
            self.malformed.append(found)


def _codes(body: str) -> list[str]:
    match = _WELL_FORMED.match(body)
    if not match:
        raise PitlintError("This suppression names no rule, so it silences nothing.")
    if not any(character.isalnum() for character in match[2]):
        raise PitlintError("This suppression gives no reason, so it silences nothing.")
    return [find_page(rule).code for rule in match[1].replace(",", " ").split()]
