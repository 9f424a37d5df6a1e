"""Aggregates and window functions that a dialect lacks, or has with another meaning."""

from sqlglot import exp

from pitlint.sql.dialects.registry import DIALECTS
from pitlint.translation.route import InexactError, Route, is_present, only_where, written

_SKIP_NULLS = (
    exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance,
    exp.VariancePop, exp.LogicalAnd, exp.LogicalOr, exp.Median, exp.PercentileCont, exp.CountIf, exp.AnyValue,
)  # fmt: skip
_SYNONYMS: dict[str, type[exp.Func]] = {"mean": exp.Avg, "std": exp.StddevSamp}
_KEEP_NULL = {"arg_max_null": True, "arg_min_null": False}


def lowered(node: exp.Expr, route: Route) -> exp.Expr | None:
    found = _aggregate(node, route)
    is_whole = not (isinstance(node.parent, exp.Filter | exp.Window) and node.arg_key == "this")
    return _correlation(found, route) if found and is_whole else found


def _correlation(whole: exp.Expr, route: Route) -> exp.Expr:
    """That of a constant is NaN in some engines, and NULL in others."""
    covariance = call = whole.copy()
    while isinstance(call, exp.Window | exp.Filter):
        call = call.this
    is_nan = route.source_values.constants_correlate_as_nan
    if not isinstance(call, exp.Corr) or is_nan == route.target_values.constants_correlate_as_nan:
        return whole
    nan = f"CAST('NaN' AS {route.target.double})"
    if not is_nan:
        return written(f"NULLIF({route.sql(whole)}, {nan})")
    other = exp.CovarPop(this=call.this, expression=call.expression)
    covariance = other if call is covariance else call.replace(other).root()
    return written(f"COALESCE({route.sql(whole)}, {route.sql(covariance)} * {nan})")


def _aggregate(node: exp.Expr, route: Route) -> exp.Expr | None:
    """A call with a FILTER is lowered together with it."""
    if isinstance(node, exp.Filter):
        return _call(node.this, node.expression.this, node, route)
    if isinstance(node, exp.Window):
        return _ignoring_nulls(node, route) or node
    is_call = isinstance(node, exp.AggFunc | exp.Anonymous | exp.WithinGroup)
    is_part = isinstance(node.parent, exp.Filter | exp.WithinGroup) and node.arg_key == "this"
    return _call(node, None, node, route) if is_call and not is_part else None


def narrow(call: exp.Expr, condition: exp.Expr) -> exp.Expr:
    """An aggregate that skips NULL, made to skip the rows that fail a condition too."""
    if not isinstance(call, _SKIP_NULLS):
        raise InexactError(call, f"it has no way to leave rows out of `{call.key.upper()}`.")
    value = call.this
    if isinstance(value, exp.Distinct):
        value = value.expressions[0]
    if value is None or value.is_star:
        call.set("this", only_where(condition, exp.convert(1)))
    else:
        value.replace(only_where(condition, value))
    return call


def _call(call: exp.Expr, condition: exp.Expr | None, whole: exp.Expr, route: Route) -> exp.Expr | None:
    name = call.name.lower() if isinstance(call, exp.Anonymous) else ""
    in_window = isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
    if picked := _picked_by(call, name, route):
        return _pick(*picked, condition, whole, route)
    if name in _SYNONYMS:
        call = _SYNONYMS[name](this=call.expressions[0])
    if isinstance(call, exp.WithinGroup) and isinstance(call.this, exp.PercentileCont):
        key = call.expression.expressions[0]
        call = exp.PercentileCont(
            this=key.this, expression=1 - call.this.this if key.args.get("desc") else call.this.this
        )
    if isinstance(call, exp.AnyValue) and not route.target.has_any_value:
        call = exp.Max(this=call.this)
    if isinstance(call, exp.Count) and not call.this:
        call.set("this", exp.Star())
    if isinstance(call, exp.CountIf):
        call = _counted(call, route)
    if isinstance(call, exp.Sum | exp.Avg):
        _as_number(call, route)
    is_quantile = isinstance(call, exp.Median | exp.PercentileCont | exp.Quantile)
    lacks_filter = not route.record.queries.has_filter or (in_window and not route.target.windows_take_filter)
    if condition is not None and (lacks_filter or is_quantile):
        call, condition = narrow(call, condition), None
    if is_quantile:
        return _quantile(call, in_window, route)
    if in_window and whole.parent and isinstance(call.this, exp.Distinct):
        allowed = route.target.windows_take_distinct
        if not allowed or (allowed == "unordered" and whole.parent.args.get("order")):
            raise InexactError(whole, "it has no DISTINCT inside such a window function.")
    return call if condition is None else exp.Filter(this=call, expression=exp.Where(this=condition))


def _counted(call: exp.CountIf, route: Route) -> exp.Expr:
    if not DIALECTS[route.source].queries.count_if_is_sum:
        return exp.Count(this=only_where(call.this, exp.convert(1)))
    return exp.Sum(this=_as_bit(call.this))


def _as_bit(condition: exp.Expr) -> exp.Expr:
    return exp.case().when(condition, "1").when(exp.not_(condition), "0")


def _as_number(call: exp.Expr, route: Route) -> None:
    if call.this.is_type("boolean"):
        call.set("this", _as_bit(call.this))
    if (
        isinstance(call, exp.Avg)
        and not route.source_values.ratio_type
        and not call.this.is_type(*exp.DataType.REAL_TYPES)
    ):
        raise InexactError(
            call, f"AVG of whole numbers drops the remainder in {route.source}. Cast its argument."
        )
    if isinstance(call, exp.Avg) and route.forms.rounds_decimals and not isinstance(call.this, exp.Distinct):
        call.set("this", exp.cast(call.this, "DOUBLE"))


def _quantile(call: exp.Expr, in_window: bool, route: Route) -> exp.Expr:
    form = route.target.holistic.get("quantile")
    is_discrete = isinstance(call, exp.Quantile) and not route.source_values.quantile_interpolates
    if isinstance(call, exp.ApproxQuantile):
        raise InexactError(call, "engines approximate a quantile in different ways.")
    if not form or is_discrete or (in_window and not route.target.windows_take_quantiles):
        raise InexactError(call, "it has no exact quantile that can stand here. A feature spec can give one.")
    fraction = call.args.get("expression") or call.args.get("quantile") or exp.convert(0.5)
    return written(form.format(value=route.sql(call.this), parameter=route.sql(fraction)))


def _picked_by(call: exp.Expr, name: str, route: Route) -> tuple[exp.Expr, exp.Expr, bool, bool] | None:
    """The value, the key, whether the greatest key wins, and whether NULL values are skipped."""
    if isinstance(call, exp.ArgMax | exp.ArgMin) and not call.args.get("count"):
        return (
            call.this,
            call.expression,
            isinstance(call, exp.ArgMax),
            route.source_values.arg_max_skips_nulls,
        )
    if name in _KEEP_NULL:
        return call.expressions[0], call.expressions[1], _KEEP_NULL[name], False
    return None


def _pick(
    value: exp.Expr,
    key: exp.Expr,
    greatest: bool,
    skips_null: bool,
    condition: exp.Expr | None,
    whole: exp.Expr,
    route: Route,
) -> exp.Expr:
    tests = [test for test in (condition, is_present(value) if skips_null else None) if test is not None]
    if form := route.forms.pick:
        key = only_where(exp.and_(*tests), key) if tests else key
        return written(
            form.format(EXTREME="MAX" if greatest else "MIN", a=route.sql(value), b=route.sql(key))
        )
    if isinstance(whole.parent, exp.Window):
        raise InexactError(whole, "it cannot order the rows of a frame by another column.")
    rows = f"ARRAY_AGG({route.sql(value)} ORDER BY {route.sql(key)}{' DESC' if greatest else ''})"
    return written(f"({rows} FILTER (WHERE {route.sql(exp.and_(is_present(key), *tests))}))[1]")


def _ignoring_nulls(window: exp.Window, route: Route) -> exp.Expr | None:
    if isinstance(window.this, exp.RespectNulls):
        window.set("this", window.this.this)
    if route.target.has_ignore_nulls or not isinstance(window.this, exp.IgnoreNulls):
        return None
    call = window.this.this
    if not isinstance(call, exp.FirstValue | exp.LastValue):
        raise InexactError(window, f"it has no IGNORE NULLS for `{call.key.upper()}`.")

    def over(function: str) -> str:
        return route.sql(exp.Window(**{**window.copy().args, "this": written(function)}))

    value = route.sql(call.this)
    values = over(f"ARRAY_AGG({value}) FILTER (WHERE {route.sql(is_present(call.this))})")
    return written(f"({values})[{1 if isinstance(call, exp.FirstValue) else over(f'COUNT({value})')}]")
