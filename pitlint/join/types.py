"""DuckDB's types in families. Two columns can be compared only within one."""

from pitlint.errors import PitlintError

SMALL_INTEGERS = frozenset({"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"})
"""Those that a BIGINT can hold."""
INTEGERS = SMALL_INTEGERS | {"UBIGINT", "HUGEINT"}
FLOATS = frozenset({"FLOAT", "DOUBLE"})
UNTYPED = '"NULL"'
"""That of a column without any value."""
ZONED = frozenset({"TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"})
TIMES = ZONED | {"DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"}


class KeyMismatchError(PitlintError):
    """Two keys could be compared only by casting one."""


def family(kind: str) -> str:
    if kind in INTEGERS or (kind.startswith("DECIMAL") and kind.endswith(")")):
        return "exact"
    if kind == "VARCHAR" or (kind.startswith("ENUM") and kind.endswith(")")):
        return "text"
    return "float" if kind in FLOATS else "time" if kind in TIMES else kind


def is_number(kind: str) -> bool:
    return family(kind) in ("exact", "float")


def sorts_in_arrow(kind: str) -> bool:
    return is_number(kind) or kind in TIMES or kind in ("VARCHAR", "BOOLEAN", "BLOB")


def check_keys(own: str, own_kind: str, theirs: str, their_kind: str) -> None:
    if family(own_kind) != family(their_kind) and UNTYPED not in (own_kind, their_kind):
        raise KeyMismatchError(
            f"The keys do not match in type: {own} is {own_kind}, but {theirs} is {their_kind}. "
            "A cast could pair the wrong rows, as '007' with 7, so give both the same type."
        )
