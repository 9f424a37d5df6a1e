"""Target encoding from the labels that were known at each row's time."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from pitlint.remedies.inputs import Bound, Delay, InputError, as_frame, as_times, column, labels_known_at

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


class _History(NamedTuple):
    """One column's labels, by category and then in the order in which they became known."""

    categories: "pd.Index[Any]"
    places: Integers
    """category * (labels + 1) + how many labels were known before this one"""
    totals: Floats
    """The running sum of the labels within each category."""

    @classmethod
    def of(cls, values: "pd.Series[Any]", labels: Floats) -> Self:
        codes, categories = pd.factorize(_categories(values), use_na_sentinel=False)
        order = np.argsort(codes, kind="stable")
        totals: NDArray[Any] = pd.Series(labels).groupby(codes).cumsum().to_numpy()
        return cls(
            pd.Index(categories, dtype=object), codes[order] * (len(labels) + 1) + order, totals[order]
        )

    def among_first(self, known: Integers, values: "pd.Series[Any]") -> tuple[Integers, Floats]:
        """For each value, the count and sum of its category's labels among the first `known` labels."""
        first = self.categories.get_indexer(pd.Index(_categories(values), dtype=object)) * (
            len(self.places) + 1
        )
        end = np.searchsorted(self.places, first + known)
        counts = end - np.searchsorted(self.places, first)
        return counts, np.where(counts > 0, self.totals[end - 1], 0.0)


class PastTargetEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replaces each category by the mean of its training labels that were known at the row's time.

    A row gets `(sum + smooth * prior) / (count + smooth)`, where the prior is the mean of all labels known
    then. Its own label never counts, nor that of a row with the same time. For rows that have no time, use
    scikit-learn's `TargetEncoder`, which encodes out of fold.

    time: the column that holds each row's time. It is left out of the result.
    label_delay: how long after its row a label is known, such as "30d"; 0 if at once.
    columns: the columns to encode, by default all. The others pass through.
    smooth: the weight of the prior, in rows.
    initial: the prior before any label is known; by default 0.5 for a yes-or-no label, and otherwise 0.
    bound: as in the config. With "<", a label is not yet known at the instant when its delay ends.
    """

    def __init__(
        self,
        time: Hashable,
        *,
        label_delay: Delay,
        columns: Sequence[Hashable] | None = None,
        smooth: float = 20.0,
        initial: float | None = None,
        bound: Bound = "<=",
    ) -> None:
        self.time = time
        self.label_delay = label_delay
        self.columns = columns
        self.smooth = smooth
        self.initial = initial
        self.bound = bound

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        frame = self._frame(X, y=y, reset=True)
        check_consistent_length(frame, y)
        if not 0 <= self.smooth < np.inf:
            raise InputError(f"smooth must be a finite number from 0 up, not {self.smooth!r}.")
        labels, times = _as_labels(y), as_times(column(frame, self.time))
        known_at, self.is_strict_ = labels_known_at(times, self.label_delay, self.bound)
        order = np.argsort(known_at, kind="stable")
        order = order[~np.isnan(labels[order])]
        labels = labels[order]
        self.known_at_ = known_at[order]
        by_default = 0.5 if np.isin(labels, (0, 1)).all() else 0.0
        means = np.cumsum(labels) / np.arange(1, len(labels) + 1)
        self.priors_ = np.r_[by_default if self.initial is None else self.initial, means]
        self.kept_ = [name for name in frame.columns if name != self.time]
        chosen = [self.columns] if isinstance(self.columns, str) else self.columns
        self.histories_ = {
            name: _History.of(column(frame, name).iloc[order], labels)
            for name in (self.kept_ if chosen is None else chosen)
        }
        return self

    def transform(self, X: Any) -> Any:  # noqa: N803
        """A data frame for a data frame, and otherwise an array."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        times = as_times(column(frame, self.time))
        if (times.dtype.kind == "M") != (self.known_at_.dtype.kind == "M"):
            raise InputError(f"`{self.time}` must hold dates both here and in `fit`, or numbers in both.")
        known = np.searchsorted(self.known_at_, times, side="left" if self.is_strict_ else "right")
        prior = self.priors_[known]
        result = frame[self.kept_]
        for name, history in self.histories_.items():
            counts, sums = history.among_first(known, frame[name])
            weights = counts + self.smooth
            result[name] = np.divide(sums + self.smooth * prior, weights, out=prior.copy(), where=weights > 0)
        return result if hasattr(X, "columns") else result.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([name if isinstance(name, str) else f"x{name}" for name in self.kept_], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _frame(self, table: Any, **checks: Any) -> pd.DataFrame:
        if not hasattr(table, "columns"):
            table = check_array(table, dtype=None, ensure_all_finite="allow-nan")
        validate_data(self, table, skip_check_array=True, **checks)
        return as_frame(table)


def _categories(values: "pd.Series[Any]") -> NDArray[np.object_]:
    """None, NaN and NA are one category."""
    return values.astype(object).where(values.notna(), np.nan).to_numpy()


def _as_labels(given: Any) -> Floats:
    """Numbers as they are; of two classes, the later in sort order counts as 1. NaN is not yet known."""
    labels = pd.Series(np.asarray(given).ravel()).convert_dtypes()
    if not labels.notna().any():
        raise InputError("There is no label to learn from.")
    if not pd.api.types.is_numeric_dtype(labels):
        codes, classes = pd.factorize(labels, sort=True)
        if len(classes) != 2:
            raise InputError(f"The label must be a number or have two classes, and it has {len(classes)}.")
        return np.where(codes < 0, np.nan, codes)
    numbers: Floats = labels.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise InputError("A label is infinite.")
    return numbers
