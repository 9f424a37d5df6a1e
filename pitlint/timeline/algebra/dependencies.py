"""Known-at: what has to be known before a value is settled, and by when that happens."""

from __future__ import annotations

from enum import Enum, auto
from itertools import count

from msgspec import Struct, field

from pitlint.config import Table
from pitlint.durations import ZERO, Duration
from pitlint.timeline.algebra.facts import Bound, Site
from pitlint.timeline.algebra.terms import Var

# Sets of needs have no order of their own; these numbers give reports one.
_next_serial = count().__next__


class Read(Struct, eq=False):
    """One mention of a stored table in the SQL."""

    name: str
    site: Site
    declared: Table = Table()
    is_samples: bool = False
    day_grain: bool = False
    joins: list[tuple[str, Read, str]] = []
    """Equalities with other tables: this table's column, the other table, its column."""
    bounded: bool = False
    """Some predicate limits one of its times from above."""

    @property
    def is_dated(self) -> bool:
        """Whether its time is declared, as opposed to inferred."""
        return bool(self.declared.time or self.declared.available_at)


class Reason(Enum):
    """What is being waited for."""

    ROW = auto()
    """The row has to have happened."""
    LOAD = auto()
    """The row has to have arrived."""
    LATE = auto()
    """A column has to have been written."""
    VERSION_END = auto()
    LABEL = auto()
    SNAPSHOT = auto()
    CLOCK = auto()
    UNKNOWN = auto()
    """Something that the analysis can't see into."""


class Origin(Struct, eq=False):
    reason: Reason
    site: Site
    read: Read | None = None
    column: str = ""
    lag: Duration = ZERO
    """How long after its bound it becomes known: the rest of the day, a load delay, the label delay."""
    inferred: bool = False
    serial: int = field(default_factory=_next_serial)


class StepKind(Enum):
    GROUP = auto()
    """GROUP BY, DISTINCT, or an aggregate over all rows."""
    PARTITION = auto()
    """A window over a whole partition."""
    FRAME = auto()
    """An ordered window."""
    RANK = auto()
    """A rank, ORDER BY ... LIMIT or DISTINCT ON."""
    SUBQUERY = auto()
    ASOF = auto()


class Step(Struct, eq=False):
    """An operator that makes one value out of many rows."""

    kind: StepKind
    site: Site
    keyed: bool = True
    """It groups or partitions by something."""
    anchored: bool = False
    """Each of its results belongs to one sample time."""
    order: Var | None = None
    ordered: frozenset[Read | None] = frozenset()
    """The tables that its sort keys come from."""
    looks_back: bool = False
    """Its frame ends at or before the current row, counting from low values of `order` to high."""
    uses: list[tuple[Site, frozenset[Need]]] = []
    """The aggregates that were computed here, and what each needs."""
    serial: int = field(default_factory=_next_serial)


class Need(Struct, frozen=True, cache_hash=True):
    """A value is settled once `origin` is known: by any of the `upper` bounds, plus the origin's lag."""

    origin: Origin
    upper: tuple[Bound, ...] = ()
    lower: tuple[Bound, ...] = ()
    step: Step | None = None
    """The operator that lost its time, or else the last one that it went through."""
    lost: bool = False
    regrouped: bool = False
    """It was bounded by a sample's time until rows of several samples were mixed."""
    pooled: bool = False
    """It stands for other rows than the one at hand."""
    counted: bool = False
    """Its rows are what an aggregate adds up, not only company for those."""
    first: bool = False
    """Only the earliest row matters: a MIN of time, or whether any row exists."""
    horizon: bool = False
    """Only the latest row of the whole table matters."""
    blank: bool = False
    """It only tells NULL from 0."""
    picks_samples: bool = False
    """It keeps or drops whole samples."""
    filters: bool = False
    """It went through a predicate that selects rows."""
    earlier_row: bool = False
    """It stands only for rows that come strictly before the current one in their order."""


Needs = frozenset[Need]
NO_NEEDS: Needs = frozenset()
