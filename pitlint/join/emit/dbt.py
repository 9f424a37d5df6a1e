"""A plan as a dbt model."""

import re

from pitlint.availability import Describe
from pitlint.join.emit.writer import emit_sql
from pitlint.join.plan import Plan

_MARKED = re.compile("\x01([0-9]+)\x01|\\{[{%#]")


def emit_model(plan: Plan, dialect: str, describe: Describe) -> str:
    """A plain table name becomes a `ref()`, and a dotted one a `source()`."""
    tables: dict[str, int] = {}
    sql = emit_sql(plan, dialect, describe, lambda name: f"\x01{tables.setdefault(name, len(tables))}\x01")
    calls = [_call(*name.split(".")[-2:]) for name in tables]

    def as_jinja(match: re.Match[str]) -> str:
        # Braces in a user's string or name would otherwise be run as Jinja.
        return f"{{{{ {calls[int(match[1])] if match[1] else repr(match[0])} }}}}"

    return _MARKED.sub(as_jinja, sql)


def _call(*parts: str) -> str:
    return f"{'ref' if len(parts) == 1 else 'source'}({', '.join(map(repr, parts))})"
