"""What the code was seen to do, recorded first and checked once the whole file is known."""

import ast
from typing import NamedTuple

from msgspec import Struct

from pitlint.names import has_purpose
from pitlint.training.rows import Rows
from pitlint.training.values import Data, Fit, Training


class Prediction(NamedTuple):
    node: ast.expr
    model: Training
    features: Data


class Choice(NamedTuple):
    """A stopping round, a setting or a model was picked by how it did on these rows."""

    node: ast.expr
    what: str
    rows: Rows
    model: Training


class Trace(Struct):
    labels: set[str] = set()
    trainings: list[Training] = []
    predictions: list[Prediction] = []
    scores: dict[Rows, list[Fit]] = {}
    """By the rows that were scored."""
    choices: list[Choice] = []
    prepared: list[Data] = []
    """Tables as they were stored, for files that leave the model to another file."""
    cuts: dict[Rows, ast.Subscript] = {}
    """The subscript that first selected each set of rows."""
    names: dict[Rows, str] = {}
    """The first variable that held each set of rows."""
    guarded: set[ast.expr] = set()
    """Fits in a function, under a condition that could not be decided, such as `if name not in fitted`."""
    fits_or_splits: bool = False

    def is_named(self, rows: Rows, purpose: str) -> bool:
        """Data flow says which rows are held out. Only a name can say what the author holds them out for."""
        return has_purpose(self.names.get(rows, ""), purpose)

    @property
    def trains(self) -> bool:
        return bool(self.fits_or_splits or self.trainings)
