"""One cause of leakage, and what it taints."""

from msgspec import Struct

from pitlint.findings import Rule, Severity
from pitlint.timeline.algebra.dependencies import Read
from pitlint.timeline.algebra.facts import Site
from pitlint.timeline.algebra.relations import Column
from pitlint.timeline.verdict import Timing, Verdict


class Leak(Struct, eq=False):
    rule: Rule
    severity: Severity
    site: Site
    """The cause: a predicate, join, frame or aggregate."""
    verdict: Verdict
    timings: list[Timing] = []
    """The needs that are not known in time. Empty for a label that is a threshold on a feature."""
    columns: list[Column] = []
    """Empty when only the set of rows depends on the future."""

    @property
    def read(self) -> Read | None:
        return self.timings[0].need.origin.read if self.timings else None
