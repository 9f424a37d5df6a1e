"""Casts: to whole numbers with the source's rounding, and to other types only where those are alike."""

from sqlglot import exp

from pitlint.sql.dialects.registry import grammar
from pitlint.sql.dialects.spelling import shifted
from pitlint.translation.numbers import has_type, nearest
from pitlint.translation.route import InexactError, Route, written
from pitlint.translation.text import check_spelling
from pitlint.translation.times import shift_form

_TYPE = exp.DType
_WHOLE = {_TYPE.TINYINT, _TYPE.SMALLINT, _TYPE.INT, _TYPE.BIGINT}
_TEXT = {_TYPE.TEXT, _TYPE.VARCHAR}
_TIMES = {_TYPE.TIMESTAMP, _TYPE.TIMESTAMPNTZ, _TYPE.DATETIME, _TYPE.TIMESTAMPTZ, _TYPE.TIMESTAMPLTZ}
TYPES = _WHOLE | _TEXT | _TIMES | {_TYPE.BOOLEAN, _TYPE.DATE, _TYPE.DECIMAL, _TYPE.DOUBLE, _TYPE.FLOAT}
"""What can be cast to. The tests run each on every engine."""
_WHOLE_FROM_ANY_TYPE = (
    "CASE WHEN typeof({x}) LIKE 'TIMESTAMP%' THEN CAST(floor(epoch(TRY_CAST({x} AS TIMESTAMPTZ))) AS BIGINT) "
    "WHEN TRY_CAST({x} AS DOUBLE) % 1 <> 0 THEN TRY_CAST(trunc(TRY_CAST({x} AS DOUBLE)) AS BIGINT) "
    "ELSE {cast} END"
)


def lowered(node: exp.Expr, route: Route) -> exp.Expr | None:
    if not isinstance(node, exp.Cast):
        return None
    # sqlglot reads Spark's CAST as TRY_CAST, which it no longer is.
    reads_cast_as_try = not grammar(route.source).parser_class.STRICT_CAST
    is_strict = reads_cast_as_try and not (route.runs or node.args.get("safe"))
    cast = exp.Cast(this=node.this, to=node.to) if is_strict else node
    kind = cast.to.this
    if kind == _TYPE.TIMESTAMPLTZ:  # Alike, in a session in UTC.
        cast.to.set("this", _TYPE.TIMESTAMPTZ)
    if kind == _TYPE.DECIMAL and not cast.to.expressions and route.source_values.decimal:
        cast.set("to", exp.DataType.build(route.source_values.decimal))
    if not route.runs:
        _check(cast, route)
    if kind in exp.DataType.INTEGER_TYPES:
        return _to_whole(cast, route) or cast
    return to_time(cast, route) if kind in _TIMES else cast


def _check(cast: exp.Cast, route: Route) -> None:
    kind, sizes = cast.to.this, [size.name for size in cast.to.expressions]
    if isinstance(cast, exp.TryCast):
        raise InexactError(cast, "engines disagree on which values TRY_CAST can read.")
    if kind in _TIMES:
        digits = len(cast.this.name.partition(".")[2]) if cast.this.is_string else 6
        is_alike = not sizes or sizes[0] >= str(min(digits, 6))
    else:
        is_alike = bool(sizes) == (kind == _TYPE.DECIMAL)
    if kind not in TYPES or kind.name in route.target.lacks_types or not is_alike:
        raise InexactError(
            cast, f"it has no type with the same values as `{cast.to.sql(grammar(route.source))}`."
        )
    if kind in _TEXT:
        check_spelling(cast.this, if_unknown=True)


def to_time(cast: exp.Cast, route: Route) -> exp.Expr:
    """With microseconds, except where the source drops them. A literal keeps the digits that it has."""
    rounds = route.source_values.timestamps_round_to_millis and not cast.to.expressions
    digits = (
        [exp.DataTypeParam(this=exp.convert(6))] if route.target_values.timestamps_round_to_millis else []
    )
    cast.to.set("expressions", digits if not route.runs else cast.to.expressions)
    if not rounds or cast.this.is_string or cast.this.is_type("date") or digits:
        return cast
    later = shifted(shift_form(route), route.sql(cast), 1, 500, "microsecond", route.dialect)
    return written(route.forms.truncation.format(x=later, unit="millisecond", UNIT="MILLISECOND"))


def _to_whole(node: exp.Cast, route: Route) -> exp.Expr | None:
    operand, rule = node.this, route.source_values.cast_to_whole
    if operand.is_type("boolean") and not route.target.casts_booleans_to_bigint:
        return written(f"CAST({route.sql(operand)} AS INTEGER)")
    if route.runs and rule == "truncate":
        return written(_WHOLE_FROM_ANY_TYPE.format(x=route.sql(operand), cast=route.sql(node)))
    is_exact = has_type(operand, exp.DataType.INTEGER_TYPES | exp.DataType.TEXT_TYPES | {_TYPE.BOOLEAN})
    if is_exact or isinstance(operand, exp.Floor | exp.Ceil) or rule == route.target_values.cast_to_whole:
        return None
    is_fraction = has_type(operand, exp.DataType.REAL_TYPES)
    as_double = type(node)(this=operand.copy(), to=exp.DataType.build("DOUBLE"))
    number = route.term(operand) if is_fraction else route.sql(as_double)
    if not is_fraction and not route.target.casts_booleans_to_floats:
        digits = f"NULLIF(NULLIF({route.sql(exp.cast(operand, 'TEXT'))}, 'true'), 'false')"
        number = f"CAST({digits} AS {route.target.double})"
    if rule == "truncate":
        whole = route.forms.whole_part.format(x=number)
    else:
        whole = nearest(operand, number, route, to_even=rule == "round_half_even")
    exact = node.copy()
    exact.set("this", written(whole))
    if is_fraction:
        return exact
    # Only a fraction goes by way of a float, so that a large whole number keeps its digits.
    return written(
        f"CASE WHEN FLOOR({number}) <> {number} THEN {route.sql(exact)} ELSE {route.sql(node)} END"
    )
