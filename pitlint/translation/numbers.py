"""Arithmetic that looks alike in two dialects and gives different numbers."""

from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from pitlint.sql.dates.meaning import read_time
from pitlint.sql.dates.readings import Count, Difference, Shift, Truncate
from pitlint.sql.dates.units import bare, whole_number
from pitlint.sql.dialects.registry import grammar
from pitlint.translation.route import InexactError, Route, is_present, only_where, written

_WHOLE, _FRACTION = exp.DataType.INTEGER_TYPES, exp.DataType.REAL_TYPES
_SPLITTER = f"{2**27 + 1}.0"
_NOT_A_NUMBER = "WHEN {x} < 0 THEN CAST('NaN' AS {double})"
_MINUS_INFINITY = "WHEN {x} = 0 THEN CAST('-Infinity' AS {double})"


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
    for number in tree.find_all(exp.Literal):
        if (
            route.source_values.exact_literals
            and number.is_number
            and "." in number.name
            and "e" not in number.name.lower()
        ):
            number.type = exp.DataType.build("DECIMAL")
    annotate_types(tree, dialect=grammar(route.source), overwrite_types=False)


def lowered(node: exp.Expr, route: Route) -> exp.Expr | None:
    if isinstance(node, exp.Div):
        return _division(node, route)
    if isinstance(node, exp.IntDiv):
        return _quotient(node, route)
    if isinstance(node, exp.SafeDivide):
        divisor = exp.Nullif(this=node.expression, expression=exp.convert(0))
        return written(f"({route.sql(_division(exp.Div(this=node.this, expression=divisor), route))})")
    if isinstance(node, exp.Mod):
        return _remainder(node, route)
    if isinstance(node, exp.Round):
        return _rounded(node, route)
    if isinstance(node, exp.Ln | exp.Log):
        return _logarithm(node, route)
    if isinstance(node, exp.Sqrt):
        rules = route.source_values.bad_root, route.target_values.bad_root
        return _guarded(f"SQRT({route.sql(node.this)})", node.this, ">=", *rules, route)
    if isinstance(node, exp.Pi):
        return written("ACOS(-1)")  # BigQuery has no PI.
    if isinstance(node, exp.Greatest | exp.Least):
        return _extreme(node, route)
    return None


def has_type(node: exp.Expr, types: set[exp.DType]) -> bool:
    if isinstance(node := bare(node), exp.Mul | exp.Add | exp.Sub) and types <= _FRACTION:
        return has_type(node.left, types) or has_type(node.right, types)
    return bool(node.type and node.type.this in types)


def _division(node: exp.Div, route: Route) -> exp.Expr:
    left, right = node.left, node.right
    a, b = route.term(left), route.term(right)
    never_zero = isinstance(bare(right), exp.Nullif) or (bare(right).is_number and bare(right).to_py() != 0)
    gives_null = route.source_values.division_by_zero == "null" or (route.runs and node.args.get("safe"))
    if gives_null and not never_zero:
        b = f"NULLIF({b}, 0)"
    is_decimal = any(has_type(side, {exp.DType.DECIMAL}) for side in (left, right))
    is_float = any(has_type(side, exp.DataType.FLOAT_TYPES) for side in (left, right))
    if route.source_values.quotients_keep_scale and is_decimal and not (is_float or route.runs):
        raise InexactError(node, f"`/` rounds decimals in {route.source}. Cast one side to DOUBLE.")
    if node.args.get("typed") and not (has_type(left, _FRACTION) or has_type(right, _FRACTION)):
        if (
            route.forms.divides_whole
            or route.dialect == "duckdb"
            or (has_type(left, _WHOLE) and has_type(right, _WHOLE))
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
    if has_type(node.left, _FRACTION) or has_type(node.right, _FRACTION):
        raise InexactError(node, "engines disagree on the whole division of fractions. Use FLOOR(a / b).")
    return written(route.forms.quotient.format(a=route.term(node.left), b=route.term(node.right)))


def _remainder(node: exp.Mod, route: Route) -> exp.Expr | None:
    form, sides = route.forms.remainder, (node.left, node.right)
    if form is None and any(has_type(side, exp.DataType.FLOAT_TYPES) for side in sides):
        raise InexactError(node, "it has no `%` for floats. Use a - b * FLOOR(a / b), or cast to a decimal.")
    if form is None or all(has_type(side, _WHOLE) for side in sides):
        return None
    return written(form.format(a=route.term(node.left), b=route.term(node.right)), infix=True, at=node)


def _logarithm(node: exp.Ln | exp.Log, route: Route) -> exp.Expr:
    """sqlglot has read LOG(x) as LN(x) where it means that."""
    value, base = node.expression or node.this, bare(node.this) if node.expression else exp.convert(10)
    x = route.sql(value)
    if isinstance(node, exp.Ln):
        call = f"LN({x})"
    elif not base.is_number or float(base.sql()) <= 1:
        raise InexactError(node, "the base of a logarithm must be a number above 1. Use LN(x) / LN(base).")
    else:
        call = route.forms.log10.format(x=x) if base.name == "10" else f"(LN({x}) / LN({base.sql()}))"
    return _guarded(
        call, value, ">", route.source_values.bad_logarithm, route.target_values.bad_logarithm, route
    )


def _guarded(call: str, value: exp.Expr, sign: str, rule: str, target_rule: str, route: Route) -> exp.Expr:
    """A call that has a value only where `value sign 0`, with what the source gives elsewhere."""
    if rule in ("error", target_rule):
        return written(call)
    x = route.term(value)
    others = [] if rule == "null" else [_NOT_A_NUMBER, _MINUS_INFINITY] if sign == ">" else [_NOT_A_NUMBER]
    branches = (other.format(x=x, double=route.target.double) for other in others)
    return written(" ".join([f"CASE WHEN {x} {sign} 0 THEN {call}", *branches, "END"]))


def _rounded(node: exp.Round, route: Route) -> exp.Expr | None:
    value, digits = node.this, node.args.get("decimals")
    ours, theirs, x = route.source_values, route.target_values, route.term(value)
    if not digits:
        return written(nearest(value, x, route, to_even=ours.rounds_floats_to_even))
    rule = ours.rounds_floats
    if rule and rule != theirs.rounds_floats and not has_type(value, _WHOLE | {exp.DType.DECIMAL}):
        if not bare(digits).is_int:
            raise InexactError(node, "engines round floats in different ways. Give the digits as a number.")
        if places := whole_number(bare(digits)):
            scale = f"{10**places}.0"
            # Trino gives a quotient of decimals as many places as its divisor has.
            return written(f"({_scaled(x, scale, rule, route)} / {scale}{'0' * (places - 1)})")
    if route.forms.rounded_type:
        node.set("this", written(f"CAST({x} AS {route.forms.rounded_type})"))
    return None


def _scaled(x: str, scale: str, rule: str, route: Route) -> str:
    """`x * scale` as a whole number. The rules differ only for floats that come very near to a half."""
    product = f"({x} * {scale})"
    if rule == "as_written":  # Without its last, inexact digits, 1.005 * 100 is a half again.
        return f"ROUND(ROUND({product}, 9))"
    away, down = (form.format(x=product) for form in (route.forms.nearest, route.forms.whole_part))
    if rule == "scaled":
        return away
    # Dekker's product: each half of a float's bits multiplies exactly, which shows what `product` gained.
    high = f"({x} * {_SPLITTER} - ({x} * {_SPLITTER} - {x}))"
    error = f"{high} * {scale} - {product} + ({x} - {high}) * {scale}"
    is_short = f"{product} - FLOOR({product}) = 0.5 AND SIGN({error}) = -SIGN({x})"
    return f"CASE WHEN {is_short} THEN {down} ELSE {away} END"


def nearest(value: exp.Expr, x: str, route: Route, *, to_even: bool) -> str:
    """The whole number nearest to `value`, written `x`. Only a float's half ever goes to the even one."""
    away = route.forms.nearest.format(x=x)
    if not to_even or value.is_type("decimal", *_WHOLE):
        return away
    is_half = f"{x} - FLOOR({x}) = 0.5"
    if not value.is_type(*exp.DataType.FLOAT_TYPES):
        kind = route.forms.type_name.format(x=route.sql(value))
        is_half += f" AND SUBSTR({kind}, 1, 3) IN ('DOU', 'FLO', 'REA')"
    return f"CASE WHEN {is_half} THEN 2 * ROUND({x} / 2) ELSE {away} END"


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
