"""Arithmetic and conversions that look alike in two dialects and give different numbers."""

from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from pitlint.sql.dates.meaning import read_time
from pitlint.sql.dates.readings import Count, Difference, Shift, Truncate
from pitlint.sql.dates.units import bare
from pitlint.sql.dialects.registry import grammar
from pitlint.translation.route import InexactError, Route, is_present, only_where, written

_WHOLE, _FRACTION = exp.DataType.INTEGER_TYPES, exp.DataType.REAL_TYPES
_WHOLE_FROM_ANY_TYPE = (
    "CASE WHEN typeof({x}) LIKE 'TIMESTAMP%' THEN CAST(floor(epoch(TRY_CAST({x} AS TIMESTAMPTZ))) AS BIGINT) "
    "WHEN TRY_CAST({x} AS DOUBLE) % 1 <> 0 THEN TRY_CAST(trunc(TRY_CAST({x} AS DOUBLE)) AS BIGINT) "
    "ELSE {cast} END"
)


def note_types(tree: exp.Expr, route: Route) -> None:
    """Mark each node with its type, where the text alone shows it."""
    for node in tree.find_all(exp.Anonymous, exp.Extract):
        match read_time(node, route.source):
            case Difference():
                node.type = exp.DataType.build("BIGINT")
            case Count(_, unit):
                is_whole = unit != "second" or not route.source_values.fractional_epochs
                node.type = exp.DataType.build("BIGINT" if is_whole else "DOUBLE")
            case Truncate(_, "day") | Shift(Truncate(_, "day"), _, "day") if "date" in node.name.lower():
                node.type = None if "trunc" in node.name.lower() else exp.DataType.build("DATE")
            case Shift(Truncate(_, "day"), _, "month") if node.name.lower() == "add_months":
                node.type = exp.DataType.build("DATE")
    for ratio in tree.find_all(exp.Avg, exp.Stddev, exp.StddevSamp, exp.Variance, exp.Div):
        if route.source_values.ratio_type and not ratio.args.get("typed"):
            ratio.type = exp.DataType.build(route.source_values.ratio_type)
    annotate_types(tree, dialect=grammar(route.source), overwrite_types=False)


def lowered(node: exp.Expr, route: Route) -> exp.Expr | None:
    if isinstance(node, exp.Div):
        return _division(node, route)
    if isinstance(node, exp.IntDiv):
        return _quotient(node, route)
    if isinstance(node, exp.Cast):
        # sqlglot reads Spark's CAST as TRY_CAST, which it no longer is.
        reads_cast_as_try = not grammar(route.source).parser_class.STRICT_CAST
        is_strict = reads_cast_as_try and not (route.runs or node.args.get("safe"))
        cast = exp.Cast(this=node.this, to=node.to) if is_strict else node
        return (_to_whole(cast, route) if cast.to.is_type(*_WHOLE) else None) or cast
    if isinstance(node, exp.Round) and route.forms.rounded_type:
        node.set("this", written(f"CAST({route.sql(node.this)} AS {route.forms.rounded_type})"))
    if isinstance(node, exp.Greatest | exp.Least):
        return _extreme(node, route)
    return None


def _has(node: exp.Expr, types: set[exp.DType]) -> bool:
    if isinstance(node := bare(node), exp.Mul | exp.Add | exp.Sub) and types is _FRACTION:
        return _has(node.left, types) or _has(node.right, types)
    return bool(node.type and node.type.this in types)


def _division(node: exp.Div, route: Route) -> exp.Expr:
    left, right = node.left, node.right
    a, b = route.term(left), route.term(right)
    never_zero = isinstance(bare(right), exp.Nullif) or (bare(right).is_number and bare(right).to_py() != 0)
    gives_null = route.source_values.division_by_zero == "null" or (route.runs and node.args.get("safe"))
    if gives_null and not never_zero:
        b = f"NULLIF({b}, 0)"
    if node.args.get("typed") and not (_has(left, _FRACTION) or _has(right, _FRACTION)):
        if (
            route.forms.divides_whole
            or route.dialect == "duckdb"
            or (_has(left, _WHOLE) and _has(right, _WHOLE))
        ):
            return written(route.forms.quotient.format(a=a, b=b))
        raise InexactError(
            node, f"`/` drops the remainder in {route.source} if both sides are whole. Cast one side."
        )
    if (route.forms.divides_whole or route.forms.rounds_decimals) and not (
        isinstance(left, exp.Cast) and left.is_type("double")
    ):
        a = f"CAST({route.sql(left)} AS {route.target.double})"
    if route.source_values.division_by_zero == "infinity" and not never_zero and route.forms.ieee_division:
        return written(route.forms.ieee_division.format(a=a, b=b, double=route.target.double))
    return written(f"{a} / {b}", infix=True, at=node)


def _quotient(node: exp.IntDiv, route: Route) -> exp.Expr:
    if _has(node.left, _FRACTION) or _has(node.right, _FRACTION):
        raise InexactError(node, "engines disagree on the whole division of fractions. Use FLOOR(a / b).")
    return written(route.forms.quotient.format(a=route.term(node.left), b=route.term(node.right)))


def _to_whole(node: exp.Cast, route: Route) -> exp.Expr | None:
    operand = node.this
    rule = route.source_values.cast_to_whole
    truncates, target_truncates = rule == "truncate", route.target_values.cast_to_whole == "truncate"
    if operand.is_type("boolean") and not route.target.casts_booleans_to_bigint:
        return written(f"CAST({route.sql(operand)} AS INTEGER)")
    if route.runs and truncates:
        return written(_WHOLE_FROM_ANY_TYPE.format(x=route.sql(operand), cast=route.sql(node)))
    is_exact = _has(operand, _WHOLE | exp.DataType.TEXT_TYPES | {exp.DType.BOOLEAN})
    if is_exact or isinstance(operand, exp.Floor | exp.Ceil) or truncates == target_truncates:
        return None
    number = f"CAST({route.sql(operand)} AS {route.target.double})"
    if target_truncates:
        to_even = rule == "round_half_even" and not operand.is_type("decimal")
        whole = f"{'BROUND' if to_even else 'ROUND'}({number})"
    else:
        whole = route.forms.whole_part.format(x=number)
    if _has(operand, _FRACTION):
        node.set("this", written(whole))
        return None
    # Only a fraction goes by way of a float, so that a large whole number keeps its digits.
    kind = route.sql(node.to)
    return written(f"CASE WHEN {whole} = {number} THEN {route.sql(node)} ELSE CAST({whole} AS {kind}) END")


def _extreme(node: exp.Greatest | exp.Least, route: Route) -> exp.Expr:
    operands = [node.this, *node.expressions]
    skips, target_skips = (grammar(d).LEAST_GREATEST_IGNORES_NULLS for d in (route.source, route.dialect))
    texts = [route.sql(operand) for operand in operands]
    if skips and not target_skips:
        texts = [f"COALESCE({', '.join(texts[i:] + texts[:i])})" for i in range(len(texts))]
    call = written(f"{node.sql_name()}({', '.join(texts)})")
    if target_skips and not skips:
        return only_where(exp.and_(*map(is_present, operands)), call)
    return call
