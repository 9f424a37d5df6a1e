"""Functions of text, which engines count, trim and match in different ways."""

from sqlglot import exp

from pitlint.sql.dates.units import bare, whole_number
from pitlint.translation.route import InexactError, Route, written

_HAVE_ONE_SPELLING = exp.DataType.INTEGER_TYPES | exp.DataType.TEXT_TYPES | {exp.DType.DATE}


def lowered(node: exp.Expr, route: Route) -> exp.Expr | None:
    match node:
        case exp.Substring():
            return _substring(node, route)
        case exp.Left() | exp.Right():
            return _end(node, route)
        case exp.Trim() if not node.expression and route.source_values.blanks != route.target_values.blanks:
            node.set("expression", exp.Literal.string(route.source_values.blanks))
        case exp.Upper() | exp.Lower():
            return _in_one_case(node, route)
        case exp.Like() | exp.ILike() if not isinstance(node.parent, exp.Escape):
            return _like(node, route)
        case exp.Replace():
            node.set("replacement", node.args.get("replacement") or exp.Literal.string(""))
            if not (node.expression.is_string and node.expression.name):
                raise InexactError(node, "engines disagree on replacing empty text. Look for a literal.")
        case exp.Concat() | exp.DPipe():
            for operand in node.iter_expressions():
                check_spelling(operand, if_unknown=False)
    return None


def check_spelling(value: exp.Expr, *, if_unknown: bool) -> None:
    """Refuse to make text of what engines write differently: 1 or 1.0, 12:00:00 or 12:00:00.000."""
    if isinstance(bare(value), exp.DPipe):
        return
    kind = value.type.this if value.type else exp.DType.UNKNOWN
    if kind not in _HAVE_ONE_SPELLING | {exp.DType.NULL} and (if_unknown or kind != exp.DType.UNKNOWN):
        reason = "only whole numbers and dates are the same text everywhere. Cast it to BIGINT or DATE first."
        raise InexactError(value, reason)


def _at_least(least: int, number: str) -> str:
    return f"CASE WHEN {number} < {least} THEN {least} ELSE {number} END"  # GREATEST may skip NULL.


def _slice(route: Route, x: str, *numbers: str) -> exp.Expr:
    kind = route.sql(exp.DataType.build("INT"))  # PostgreSQL takes no BIGINT here.
    return written(
        f"SUBSTR({x}, {', '.join(n if n.isdecimal() else f'CAST({n} AS {kind})' for n in numbers)})"
    )


def _is_at_least(least: int, number: exp.Expr) -> bool:
    known = whole_number(bare(number))
    return known is not None and known >= least


def _substring(node: exp.Substring, route: Route) -> exp.Expr | None:
    start, length = node.args.get("start") or exp.convert(1), node.args.get("length")
    if _is_at_least(1, start) and (not length or _is_at_least(0, length)):
        return None
    form = route.source_values.substring_start
    if form is None or start.is_string:
        raise InexactError(node, "engines disagree on a start below 1. Give the positions as numbers.")
    x = route.sql(node.this)
    first = form.format(n=route.term(start), size=f"LENGTH({x})")
    if not length:
        return _slice(route, x, _at_least(1, first))
    n = route.term(length)
    end = f"{first} + {n}"
    if route.source_values.substring_runs_backwards and not _is_at_least(0, length):
        first, end = (f"{first} + CASE WHEN {n} {side} 0 THEN 0 ELSE {n} END" for side in "><")
    return _slice(route, x, _at_least(1, first), _at_least(0, f"{end} - {_at_least(1, first)}"))


def _end(node: exp.Left | exp.Right, route: Route) -> exp.Expr:
    x, n = route.sql(node.this), route.term(node.expression)
    if not _is_at_least(0, node.expression):
        if route.source_values.ends_count_back:
            n = f"CASE WHEN {n} < 0 THEN LENGTH({x}) + {n} ELSE {n} END"
        n = _at_least(0, n)
    return (
        _slice(route, x, "1", n)
        if isinstance(node, exp.Left)
        else _slice(route, x, _at_least(1, f"LENGTH({x}) - {n} + 1"))
    )


def _in_one_case(node: exp.Upper | exp.Lower, route: Route) -> exp.Expr:
    """A letter that the two engines change differently is changed beforehand, as the source would."""
    is_upper, x = isinstance(node, exp.Upper), route.sql(node.this)
    theirs = route.target_values.special_cases
    ours = {a: b for a, b in route.source_values.special_cases.items() if a.islower() == is_upper}
    for letter, changed in ours.items():
        if changed != theirs.get(letter):
            x = f"REPLACE({x}, '{letter}', '{changed.replace('ß', 'ẞ')}')"
    call = f"{node.sql_name()}({x})"
    return written(f"REPLACE({call}, 'ẞ', 'ß')" if ours.get("ß") == "ß" != theirs.get("ß") else call)


def _like(node: exp.Like | exp.ILike, route: Route) -> exp.Expr | None:
    pattern, escapes = node.expression, route.source_values.like_escapes
    if escapes == route.target_values.like_escapes or (pattern.is_string and "\\" not in pattern.name):
        return None
    one, two = (route.sql(exp.Literal.string("\\" * n)) for n in (1, 2))
    if escapes:
        return written(f"({route.sql(node)} ESCAPE {one})")
    node.set("expression", written(f"REPLACE({route.sql(pattern)}, {one}, {two})"))
    return None
