"""The label, and how well a score ranks it, whether it has two classes, many, or is a number."""

from collections.abc import Iterator
from math import sqrt
from typing import Literal

import numpy as np
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from pitlint.auditing.arrays import Floats, Ints, Mask, as_codes, as_floats, is_number, undictionary
from pitlint.auditing.metrics import auc_error, binary_auc, concordance
from pitlint.auditing.phrases import listing
from pitlint.errors import PitlintError

Task = Literal["binary", "multiclass", "regression"]

MOST_CLASSES = 100
_MOST_NUMBERED_CLASSES = 10
_SPELLINGS = ({"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"})


class AuditTarget(Struct, frozen=True):
    name: str
    task: Task
    values: Floats
    """The number, or the place of the class in `classes`. Of two classes, the positive one is 1."""
    classes: tuple[str, ...] = ()

    def take(self, rows: Ints | Mask) -> "AuditTarget":
        return replace(self, values=self.values[rows])

    def outcomes(self) -> Iterator[Floats]:
        """What there is to predict: the label itself, or each of many classes against the rest."""
        if self.task == "multiclass":
            yield from ((self.values == place).astype(float) for place in range(len(self.classes)))
        else:
            yield self.values

    def counts(self) -> Ints:
        return np.bincount(self.values.astype(np.intp), minlength=len(self.classes))

    def strata(self) -> Ints:
        """Classes to draw evenly from."""
        return (
            np.zeros(len(self.values), np.intp) if self.task == "regression" else self.values.astype(np.intp)
        )

    def varies(self) -> bool:
        return bool(len(self.values) and self.values.min() < self.values.max())

    def differs(self, rows: Ints, others: Ints) -> Mask:
        tolerance = 0.1 * float(self.values.std()) if self.task == "regression" else 0
        return np.abs(self.values[rows] - self.values[others]) > tolerance

    def auc(self, scores: Floats) -> float:
        """`scores` has one column for each of the `outcomes`. Many classes give the mean of their AUCs."""
        if self.task == "regression":
            return concordance(scores.ravel(), self.values)
        if self.task == "binary":
            return binary_auc(scores.ravel(), self.values == 1)
        present = np.flatnonzero(self.counts())
        return float(np.mean([binary_auc(scores[:, place], self.values == place) for place in present]))

    def ordering(self, values: Floats) -> float:
        """The AUC of one number as it stands, in whichever direction is better."""
        if not self.varies():
            return 0.5
        if self.task == "multiclass":
            aucs = [binary_auc(values, self.values == place) for place in np.flatnonzero(self.counts())]
        else:
            aucs = [self.auc(values)]
        return 0.5 + float(np.mean(np.abs(np.array(aucs) - 0.5)))

    def error(self, auc: float) -> float:
        """The standard error of an AUC that was measured on these rows."""
        rows = len(self.values)
        if self.task == "regression":
            return sqrt(auc * (1 - auc) / max(rows, 1) * 2 / 3)
        errors = [auc_error(auc, int(count), rows - int(count)) for count in self.counts() if count]
        return float(sqrt(2) * np.linalg.norm(errors) / len(errors)) if errors else 0.5


def read_target(name: str, data: pa.ChunkedArray, positive: object = None) -> AuditTarget:
    """Rows with no label get NaN. With `positive`, any label becomes that value against the rest."""
    data = undictionary(data)
    if pa.types.is_temporal(data.type):
        raise PitlintError(f"The label `{name}` holds {data.type}, not classes or numbers.")
    if positive is None and is_number(data.type):
        numbers = as_floats(data)
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        distinct = np.unique(numbers)
        distinct = distinct[~np.isnan(distinct)]
        if len(distinct) > _MOST_NUMBERED_CLASSES or (len(distinct) > 2 and (distinct % 1).any()):
            return AuditTarget(name, "regression", numbers)
    codes, classes = read_classes(data)
    if len(classes) < 2:
        held = f"only `{classes[0]}`" if classes else "no values"
        raise PitlintError(f"The label `{name}` has {held}, so there is nothing to predict.")
    places = np.where(codes < 0, np.nan, codes)
    if positive is None and len(classes) > 2:
        if len(classes) > MOST_CLASSES:
            raise PitlintError(
                f"The label `{name}` has {len(classes):,} classes, over the limit of {MOST_CLASSES}. "
                "Pick one with --positive."
            )
        return AuditTarget(name, "multiclass", places, classes)
    chosen = _usual_positive(codes, classes) if positive is None else find_value(positive, classes, name)
    negative = classes[1 - chosen] if len(classes) == 2 else f"not {classes[chosen]}"
    return AuditTarget(
        name, "binary", np.where(codes < 0, np.nan, codes == chosen), (negative, classes[chosen])
    )


def read_classes(data: pa.ChunkedArray) -> tuple[Ints, tuple[str, ...]]:
    """Codes and names, with `Yes` and ` yes` as one class and blanks as missing."""
    codes, levels = as_codes(data)
    names = [_spelled(level) for level in levels.to_pylist()]
    spelling = {name.lower(): name for name in reversed(names) if name}
    place = {folded: index for index, folded in enumerate(sorted(spelling))}
    merged = np.array([*(place.get(name.lower(), -1) for name in names), -1])
    return merged[codes], tuple(spelling[folded] for folded in place)


def find_value(value: object, classes: tuple[str, ...], column: str) -> int:
    """Where a value that the user typed stands, though the reader may have made `Yes` a boolean."""
    wanted = str(value).strip().lower()
    folded = [name.lower() for name in classes]
    alike = next((spellings for spellings in _SPELLINGS if wanted.removesuffix(".0") in spellings), set())
    for spelling in (wanted, wanted.removesuffix(".0"), *sorted(alike)):
        if spelling in folded:
            return folded.index(spelling)
    raise PitlintError(f"`{column}` never holds `{value}`. It holds {listing(classes, most=8) or 'nothing'}.")


def _spelled(value: object) -> str:
    text = str(value).strip()
    return (
        text.lower()
        if isinstance(value, bool)
        else text.removesuffix(".0")
        if isinstance(value, float)
        else text
    )


def _usual_positive(codes: Ints, classes: tuple[str, ...]) -> int:
    agreeing = [place for place, name in enumerate(classes) if name.lower() in _SPELLINGS[0]]
    return agreeing[0] if agreeing else int(np.bincount(codes[codes >= 0]).argmin())
