"""One leak on one route to the output: all that a repair needs to know."""

from typing import NamedTuple

from msgspec import Struct
from sqlglot import exp

from pitlint.checks.leak import Leak
from pitlint.rewrite.anchoring import preserve_rows, samples, subqueries
from pitlint.rewrite.anchoring.anchor import anchor
from pitlint.rewrite.anchoring.sample_time import Time, as_time, cutoff_time
from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.query.outline import Item
from pitlint.rewrite.query.routes import Route, level_of
from pitlint.rewrite.repairs.upstream import name_here
from pitlint.sql.structure import enclosing, sees_groups
from pitlint.timeline.algebra.dependencies import Read, Reason, StepKind
from pitlint.timeline.algebra.relations import Column


class PreparedError(Exception):
    """The draft holds a step that has to come first. The repair is tried again on its result."""


class Meeting(NamedTuple):
    time: Time
    sample: Item | None
    """The item that the time is a column of; None for a cutoff."""


class Case(Struct):
    draft: Draft
    leak: Leak
    route: Route
    protected: list[Column]
    """Output columns that have to go on reading the future: labels, and leaks that are left alone."""

    @property
    def read(self) -> Read:
        assert self.leak.read is not None
        return self.leak.read

    @property
    def columns(self) -> set[str]:
        return {column.name for column in self.leak.columns}

    @property
    def is_about_labels(self) -> bool:
        return self.leak.timings[0].dep.origin.reason is Reason.LABEL

    @property
    def sharers(self) -> list[Column]:
        """The protected columns that read the same rows."""
        read = self.leak.read
        return [
            column
            for column in self.protected
            if read
            and any(
                n.origin.read is read and (n.is_aggregated or not read.is_samples) for n in column.value.deps
            )
        ]

    def column(self, stored: str) -> str:
        """What a column of the leaky table is called where the route begins."""
        return name_here(self.draft.analysis, self.read, stored)

    def sample_at(self, level: int) -> Item | None:
        select, item = self.route[level]
        outline = self.draft.outline
        step = self.leak.timings[0].dep.step
        mixes = step and step.kind is StepKind.GROUP and not step.anchored and enclosing(select) is None
        if step and mixes and level_of(self.route, step.site.node) == level:
            return None
        found = samples.visible_sample(outline, select, item)
        is_optional = found is not None and found.is_padded and item is not None and not item.is_padded
        if found is None and level and item and self.leak.read and not self.leak.read.is_samples:
            # The rows were paired with their samples further down.
            return item if samples.has_samples(outline, item) else None
        return None if is_optional else found

    @property
    def _has_cutoff(self) -> bool:
        return (
            self.draft.analysis.context.cutoff is not None and not self.leak.verdict.result.relation.anchors
        )

    def has_time(self, level: int) -> bool:
        return self._has_cutoff or self.sample_at(level) is not None

    def meet(self, level: int, user: exp.Expr) -> Meeting:
        """The sample time as `user`, a node of that hop's query, can name it."""
        draft, select = self.draft, self.route[level].select
        if self._has_cutoff:
            return Meeting(cutoff_time(draft, select), None)
        sample = self.sample_at(level)
        if sample is None:
            anchor(draft, self.route[level:], {column.name for column in self.sharers})
            raise PreparedError
        if sample.select is not select and subqueries.tuple_in_as_exists(draft, select):
            raise PreparedError
        if sample.select is not select:
            subqueries.unshadow(draft, sample, select)
        name = samples.time_column(draft, sample)
        if sees_groups(user, sample.select):
            draft.add_group_key(sample, name)
        return Meeting(
            as_time(draft, draft.column(sample, name, may_be_bare=sample.select is select)), sample
        )

    def meet_to_filter(self, level: int, witness: str | None) -> Meeting:
        """Like `meet`, for a condition that takes rows away from the hop's item."""
        item = self.route[level].item
        assert item is not None
        sample = None if self._has_cutoff else self.sample_at(level)
        if sample and sample is not item and preserve_rows.keep_samples(self.draft, item, sample, witness):
            raise PreparedError
        if sample and sample.select is not item.select:
            self._keep_lateral(level)
        return self.meet(level, item.node)

    def _keep_lateral(self, level: int) -> None:
        if level + 1 < len(self.route) and preserve_rows.keep_lateral(self.draft, self.route[level + 1].item):
            raise PreparedError
