"""Which findings to report: those that are selected and not suppressed."""

from collections.abc import Iterable, Mapping
from functools import cache

from pitlint.catalogue import codes_for, pages
from pitlint.checks.rules import UNCHECKED
from pitlint.findings import Finding, Related
from pitlint.linting.rules import BAD_SUPPRESSION, UNANALYSED, UNUSED_SUPPRESSION
from pitlint.linting.source import Source
from pitlint.linting.suppressions import Suppressions


@cache
def enabled_codes(select: tuple[str, ...], ignore: tuple[str, ...]) -> frozenset[str]:
    chosen = frozenset().union(*map(codes_for, select)) if select else frozenset(pages())
    # What could not be checked may hide a finding of any rule.
    return chosen.difference(*map(codes_for, ignore)) | UNCHECKED | {UNANALYSED.code}


def is_unchecked(found: Finding) -> bool:
    return found.code == UNANALYSED.code or found.code in UNCHECKED


class Sieve:
    def __init__(self, source: Source, upstream: Mapping[str, Source], enabled: frozenset[str]) -> None:
        self._name = source.name
        self._own = Suppressions(source)
        self._upstream = upstream
        self._enabled = enabled

    def kept(self, findings: Iterable[Finding]) -> list[Finding]:
        disabled = pages().keys() - self._enabled
        return [found for found in findings if found.code not in disabled and not self._is_suppressed(found)]

    def malformed(self) -> list[Finding]:
        return self._own.malformed if BAD_SUPPRESSION.code in self._enabled else []

    def unused(self, kept: list[Finding]) -> list[Finding]:
        return list(self._own.unused(self._enabled, kept)) if UNUSED_SUPPRESSION.code in self._enabled else []

    def _is_suppressed(self, found: Finding) -> bool:
        """A cause in another file can be suppressed there for all its readers, or here where it is used."""
        if found.path == self._name:
            return self._own.silence(found.code, found)
        uses: list[Related] = [use for use in found.related if use.path == self._name]
        here = [self._own.silence(found.code, use) for use in uses]
        source = self._upstream.get(found.path)
        return any(here) or bool(source and Suppressions(source).silence(found.code, found))
