"""Reading the aggregate calls of a query as the sweep's functions.

    count(DISTINCT e.shop)      -- count_distinct of e.shop
    median(e.amount)            -- quantile 0.5 of e.amount
    arg_max(e.amount, e.ts)     -- last of e.amount, by e.ts

Any other form raises `Unliftable`.
"""

from collections.abc import Iterator

from sqlglot import exp

from pitlint.join.lift.syntax import Unliftable, call_name
from pitlint.sql.structure import is_windowed, own_nodes

FUNCTIONS = {
    **{name: name for name in ("count", "sum", "avg", "min", "max", "variance", "stddev", "count_if")},
    "mean": "avg",
    "var_samp": "variance",
    "stddev_samp": "stddev",
    "countif": "count_if",
    "count_star": "count",
    "median": "quantile",
    "quantile_cont": "quantile",
    **dict.fromkeys(("arg_max", "argmax", "max_by"), "last"),
    **dict.fromkeys(("arg_min", "argmin", "min_by"), "first"),
}


def aggregate_calls(root: exp.Expr) -> Iterator[exp.Expr]:
    """Calls of the aggregates named above, each with its FILTER. Window functions are not among them."""
    for node in list(own_nodes(root)):
        if call_name(node) in FUNCTIONS and not is_windowed(node) and not isinstance(node.parent, exp.Dot):
            yield node.parent if isinstance(node.parent, exp.Filter) and node.arg_key == "this" else node


def read_call(call: exp.Expr) -> tuple[str, exp.Expr | None, float | None, exp.Expr | None]:
    """The function, its value, its parameter, and what orders its rows."""
    function, arguments = FUNCTIONS[call_name(call)], call.expressions
    if any(argument.find(exp.Order, exp.IgnoreNulls, exp.Columns) for argument in arguments):
        raise Unliftable(f"{call.name} has an ORDER BY")
    match function, arguments:
        case "count", [] | [exp.Star()]:
            return function, None, None, None
        case "count", [exp.Distinct() as distinct] if len(distinct.expressions) == 1:
            return "count_distinct", distinct.expressions[0], None, None
        case _, [exp.Distinct(), *_]:
            pass
        case "first" | "last", [value, time]:
            return function, value, None, time.unnest()
        case "quantile", [value, exp.Literal() as fraction] if fraction.is_number:
            return function, value, float(fraction.name), None
        case _, [value]:
            return function, value, 0.5 if function == "quantile" else None, None
    raise Unliftable(f"this form of {call.name} is not one that the sweep has")


def branches(value: exp.Expr) -> tuple[exp.Expr, exp.Expr, exp.Expr | None]:
    value = value.unnest()
    if isinstance(value, exp.Case) and not value.this and len(value.args["ifs"]) == 1:
        choice, otherwise = value.args["ifs"][0], value.args.get("default")
    elif isinstance(value, exp.If):
        choice, otherwise = value, value.args.get("false")
    else:
        raise Unliftable("an aggregate's value reads the sample")
    return choice.this, choice.args["true"], None if isinstance(otherwise, exp.Null) else otherwise


def first_test(value: exp.Expr) -> exp.Expr:
    test: exp.Expr = (value.args["ifs"][0] if isinstance(value, exp.Case) else value).this
    return test


def assuming(expression: exp.Expr, test: exp.Expr, holds: bool) -> exp.Expr:
    """Only where a CASE or IF asks, since only there is NULL the same as false."""
    copy = expression.copy()
    for choice in copy.find_all(exp.If):
        if choice.this == test:
            choice.set("this", exp.Boolean(this=holds))
    return copy
