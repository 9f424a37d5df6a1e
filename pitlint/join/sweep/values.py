"""How a value of each of DuckDB's types travels through Arrow, and how it is compared there."""

import re

from pitlint.errors import PitlintError
from pitlint.join import types

_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_TIMETZ = "TIME WITH TIME ZONE"
_CHANGED_BY_ARROW = re.compile(rf"\b({_TIMETZ}|BIT|UHUGEINT)\b")
_OWN_ORDER = re.compile(rf"\b({_TIMETZ}|BIT|INTERVAL|VARIANT)\b")
"""A sort key follows the bytes, and so would tell 1 day from 24 hours."""
_NORMAL_FORMS = {
    "INTERVAL": "normalized_interval({})",
    _TIMETZ: "timetz_byte_comparable({})",
    "BIT": "CAST({} AS VARCHAR)",
}


def carried(sql: str, kind: str) -> str:
    """SQL for what Arrow holds. A cast to `kind` gives the value back."""
    words = _QUOTED.sub("", kind)
    if re.search(r"\bVARIANT\b", words):
        raise PitlintError(f"A feature cannot hold a value of type {kind}. Cast it to another type.")
    return f"CAST({sql} AS VARCHAR)" if _CHANGED_BY_ARROW.search(words) else sql


def sort_key(sql: str, kind: str, order: str = "ASC NULLS FIRST", *, exact: bool = True) -> str:
    """SQL for bytes that are ordered and equal as the values are. Unless `exact`, any fixed order will do."""
    if exact and kind not in _NORMAL_FORMS and _OWN_ORDER.search(_QUOTED.sub("", kind)):
        raise PitlintError(f"A feature cannot compare values of type {kind}. Cast them to another type.")
    return f"create_sort_key({_NORMAL_FORMS.get(kind, '{}').format(sql)}, '{order}')"


def is_identical_if_equal(kind: str) -> bool:
    """Unlike 0.0 and -0.0, or 1 day and 24 hours."""
    return types.family(kind) in ("exact", "text", "time", "BOOLEAN", "BLOB", "UUID", "TIME")


def varies_in_size(kind: str) -> bool:
    return not (types.is_number(kind) or kind in types.TIMES or kind in ("BOOLEAN", "INTERVAL", "TIME"))


def mean_size(sql: str) -> str:
    """SQL for about how many bytes a value takes."""
    return f"coalesce(avg(strlen(CAST({sql} AS VARCHAR))), 0)"
