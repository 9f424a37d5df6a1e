"""The calls that read the clock. Those of every dialect count in all, since a dialect may be a guess."""

from sqlglot import exp

from pitlint.sql.dialects.record import ClockType
from pitlint.sql.dialects.registry import DIALECTS

STANDARD_CLOCKS: dict[str, ClockType] = {
    "current_timestamp": "TIMESTAMPTZ",
    "localtimestamp": "TIMESTAMP",
    "current_date": "DATE",
    "current_time": "TIMETZ",
    "localtime": "TIME",
}
_WRITTEN = [
    *STANDARD_CLOCKS.items(),
    *(each for one in DIALECTS.values() for each in one.dates.clocks.items()),
]
CLOCKS = {name.removesuffix("()"): kind for name, kind in _WRITTEN}
"""The type that each one gives, by its name in lower case."""
_KEYWORDS = {name: kind for name, kind in _WRITTEN if name in CLOCKS}
_BY_KEY = {name.replace("_", ""): kind for name, kind in CLOCKS.items()}
CLOCK_NODES = {
    **{node: _BY_KEY[node.key] for node in exp.ALL_FUNCTIONS if node.key in _BY_KEY},
    exp.CurrentTimestampLTZ: CLOCKS["current_timestamp"],
}
"""Those for which sqlglot has a class."""


def clock_type(node: exp.Expr) -> ClockType | None:
    """The type of a call or keyword that gives the present date or time; None for any other node."""
    if isinstance(node, exp.Anonymous):
        return CLOCKS.get(node.name.lower())
    if isinstance(node, exp.Column):
        kind = _KEYWORDS.get(node.name.lower())
        return kind if kind and not node.table and not node.this.args.get("quoted") else None
    return CLOCK_NODES.get(type(node))
