"""The rows that each model was meant not to see."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from pitlint.training.rows import (
    Lineage,
    Rows,
    RowSelection,
    SplitCall,
    apart,
    covers,
    narrowed,
    origins,
    other_side,
    splits_of,
)
from pitlint.training.trace import Trace
from pitlint.training.values import Data, FitMark
from pitlint.training.vocabulary import PROJECTIONS


class Holdout(NamedTuple):
    train: Rows
    test: Rows
    marks: frozenset[FitMark]
    """What has shaped the features, on either side."""
    node: ast.expr
    split: SplitCall | None = None
    """None when the split is inferred, from a model that is fitted on some rows and predicts others."""
    scored: bool = False


class Holdouts:
    def __init__(self, trace: Trace) -> None:
        self._all = _find(trace)
        self._by_training_rows: dict[Lineage, list[Holdout]] = {}
        for holdout in self._all:
            for lineage in holdout.train:
                self._by_training_rows.setdefault(lineage, []).append(holdout)

    def __iter__(self) -> Iterator[Holdout]:
        return iter(self._all)

    def training_on(self, rows: Rows) -> Iterator[Holdout]:
        """Those whose training side holds some of these rows."""
        for lineage in rows:
            for length in range(1, len(lineage) + 1):
                yield from self._by_training_rows.get(lineage[:length], ())

    def is_nested(self, inner: Holdout) -> bool:
        """Whether this is a validation split, inside the training rows of a test set that stays apart."""
        return any(
            other.split is not inner.split
            and covers(other.train, inner.train | inner.test)
            and (other.scored or origins(other.test) & origins(other.train))
            for other in self.training_on(inner.test)
        )


def _find(trace: Trace) -> list[Holdout]:
    found = [holdout for training in trace.trainings for holdout in _around(training.features)]
    found += _predicted(trace)
    # A model shows which columns matter. Where the file has none, all that was prepared counts.
    modelled = {holdout.split for holdout in found}
    for side in trace.prepared:
        around = [*_around(side), *_around(side, held_out=True)]
        found += (one for one in around if one.split and one.split not in modelled and not one.split.folds)
    return list(dict.fromkeys(found or [*_cut_in_two(trace)] or _named(trace)))


def _predicted(trace: Trace) -> Iterator[Holdout]:
    for prediction in trace.predictions:
        trained, asked = prediction.model.features, prediction.features
        if apart(trained.rows, asked.rows):
            tested = splits_of(asked.rows, held_out=True)
            split = next((one for one in splits_of(trained.rows, held_out=False) if one in tested), None)
            node = split.node if split else prediction.node
            yield Holdout(
                trained.rows, asked.rows, trained.marks | asked.marks, node, split, asked.rows in trace.scores
            )


def _cut_in_two(trace: Trace) -> Iterator[Holdout]:
    """`table[:n]` and `table[n:]`, or the two sides of a date, in a file that predicts nothing."""
    for features in (training.features for training in trace.trainings):
        if (test := other_side(features.rows)) in trace.cuts:
            yield Holdout(features.rows, test, features.marks, trace.cuts[test])
    for side in () if trace.trainings else trace.prepared:
        cut, other = trace.cuts.get(side.rows), other_side(side.rows)
        if cut and other in trace.cuts and (side.clock or isinstance(cut.slice, ast.Slice)):
            is_test = any(lineage[-1].held_out for lineage in side.rows)
            train, test = (other, side.rows) if is_test else (side.rows, other)
            yield Holdout(train, test, _for_a_model(side), trace.cuts[test])


def _named(trace: Trace) -> Iterator[Holdout]:
    """The last resort: tables that arrive already split, and are told apart only by what they are called."""
    trains = [rows for rows in trace.names if trace.is_named(rows, "train")]
    for side in trace.prepared:
        train = next((rows for rows in trains if apart(rows, side.rows)), None)
        if train and trace.is_named(side.rows, "test"):
            for mark in _for_a_model(side):
                yield Holdout(train, side.rows, frozenset({mark}), mark.fit.node)


def _for_a_model(side: Data) -> frozenset[FitMark]:
    """With no model in sight, a projection is most likely for a plot."""
    return frozenset(mark for mark in side.marks if mark.fit.name not in PROJECTIONS)


def _around(side: Data, *, held_out: bool = False) -> Iterator[Holdout]:
    for split, whole in splits_of(side.rows, held_out=held_out).items():
        train, test = (
            narrowed(whole, RowSelection(split)),
            narrowed(whole, RowSelection(split, held_out=True)),
        )
        yield Holdout(train, test, side.marks, split.node, split)
