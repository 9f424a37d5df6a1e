"""Which dialect a file is in, from its syntax and the forms of its date calls."""

import re

from sqlglot import exp

from pitlint.sql.dates.arguments import DateCall
from pitlint.sql.dates.units import read_interval
from pitlint.sql.dialects.registry import DIALECTS

_BACKTICKS = r"[=<>(]\s*\"(?:[0-9]{4}-[0-9]{2}-|[$@{])|`"
_MODIFIER = r"now|start of|unixepoch|[-+]?\S+ (day|month|year|hour|minute|second)"
_AT_HOME = {name: frozenset(dialect.guessing.forms.split()) for name, dialect in DIALECTS.items()}
_TELLING = frozenset().union(*_AT_HOME.values())


def likely_dialects(code: str) -> list[str]:
    """Every dialect worth trying, the likeliest first. `code` holds no comments."""
    hints = {name: dialect.guessing for name, dialect in DIALECTS.items()}
    favoured = [name for name, each in hints.items() if each.sign and re.search(each.sign, code, re.I | re.M)]
    if not favoured and re.search(_BACKTICKS, code):
        favoured = [name for name, each in hints.items() if each.backticks]
    return list(dict.fromkeys([*favoured, *(name for name, each in hints.items() if each.without_sign)]))


def count_foreign(calls: list[exp.Anonymous], dialect: str) -> int:
    """How many of the calls the dialect has no such form of."""
    return sum(_is_foreign(DateCall(node.name.lower(), node.expressions, dialect)) for node in calls)


def _is_foreign(call: DateCall) -> bool:
    forms = {call.name, f"{call.name}/{_form(call)}"}
    return bool(forms & _TELLING) and not forms & _AT_HOME[call.dialect]


def _form(call: DateCall) -> str:
    position = call.unit_position()
    if position is not None:
        return "last" if position else "quoted" if call.arguments[0].is_string else "first"
    if call.arguments and read_interval(call.arguments[-1], call.dialect):
        return "interval"
    return "modified" if any(a.is_string and re.match(_MODIFIER, a.name) for a in call.arguments) else "plain"
