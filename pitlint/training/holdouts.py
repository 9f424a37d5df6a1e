"""The rows that each model was meant not to see."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from pitlint.training.rows import Rows, Split, Step, apart, covers, narrowed, splits_of
from pitlint.training.trace import Trace
from pitlint.training.values import Data, Mark


class Holdout(NamedTuple):
    train: Rows
    test: Rows
    marks: frozenset[Mark]
    """What has shaped the features, on either side."""
    node: ast.expr
    split: Split | None = None
    """None when the split is inferred, from a model that is fitted on some rows and predicts others."""


def holdouts(trace: Trace) -> list[Holdout]:
    found = [holdout for training in trace.trainings for holdout in _around(training.features)]
    for prediction in trace.predictions:
        trained, asked = prediction.model.features, prediction.features
        if apart(trained.rows, asked.rows):
            marks = trained.marks | asked.marks
            shared = splits_of(trained.rows, held_out=False).keys() & splits_of(asked.rows, held_out=True)
            split = next(iter(shared), None)
            found.append(
                Holdout(trained.rows, asked.rows, marks, split.node if split else prediction.node, split)
            )
    # A model shows which columns matter. Where the file has none, all that was prepared counts.
    modelled = {holdout.split for holdout in found}
    for side in trace.prepared:
        for held_out in (False, True):
            around = _around(side, held_out=held_out)
            found += (
                one for one in around if one.split not in modelled and one.split and not one.split.folds
            )
    return list(dict.fromkeys(found))


def is_nested(inner: Holdout, others: list[Holdout]) -> bool:
    """Whether this is a validation split, inside the training side of a split whose test rows stay apart."""
    return any(
        other.split is not inner.split
        and covers(other.train, inner.train | inner.test)
        and {lineage[0] for lineage in other.test} & {lineage[0] for lineage in other.train}
        for other in others
    )


def _around(side: Data, *, held_out: bool = False) -> Iterator[Holdout]:
    for split, whole in splits_of(side.rows, held_out=held_out).items():
        train, test = narrowed(whole, Step(split)), narrowed(whole, Step(split, held_out=True))
        yield Holdout(train, test, side.marks, split.node, split)
