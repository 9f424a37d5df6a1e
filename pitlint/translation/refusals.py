"""What does not carry over. A function is refused unless it is known to mean the same everywhere."""

from sqlglot import exp

from pitlint.translation.route import InexactError, Route

_SAME_EVERYWHERE = (
    exp.Abs, exp.And, exp.AnyValue, exp.Avg, exp.Case, exp.Cast, exp.Ceil, exp.Coalesce, exp.Concat, exp.Corr,
    exp.Cos, exp.Count, exp.CovarPop, exp.CovarSamp, exp.CumeDist, exp.CurrentDate, exp.CurrentTimestamp,
    exp.DateFromParts, exp.DenseRank, exp.Exists, exp.Exp, exp.FirstValue, exp.Floor, exp.If, exp.Lag,
    exp.LastDay, exp.LastValue, exp.Lead, exp.Left, exp.Length, exp.Ln, exp.Log, exp.LogicalAnd,
    exp.LogicalOr, exp.Lower, exp.Max, exp.Min, exp.NthValue, exp.Ntile, exp.Nullif, exp.Or, exp.PercentRank,
    exp.Pi, exp.Pow, exp.Rank, exp.Replace, exp.Right, exp.Round, exp.RowNumber, exp.SafeDivide, exp.Sign,
    exp.Sin, exp.Sqrt, exp.StartsWith, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.StrToDate,
    exp.StrToTime, exp.Substring, exp.Sum, exp.TimeStrToTime, exp.TimeToStr, exp.Trim, exp.TsOrDsToDate,
    exp.Upper, exp.Variance, exp.VariancePop,
)  # fmt: skip
_CONSTRUCTS: dict[type[exp.Expr], str] = {
    exp.Pivot: "PIVOT",
    exp.TableSample: "sampling",
    exp.Lambda: "a lambda",
    exp.Bracket: "indexing a list",
    exp.AtTimeZone: "AT TIME ZONE",
    exp.Parameter: "a script variable",
    exp.Update: "UPDATE",
    exp.Merge: "MERGE",
}


def check_node(node: exp.Expr, route: Route) -> None:
    """For a node that has been lowered. A part of a FILTER or WITHIN GROUP is checked with the whole."""
    is_part = isinstance(node.parent, exp.Filter | exp.WithinGroup) and node.arg_key == "this"
    call = node.this if isinstance(node, exp.Filter | exp.WithinGroup) else node
    if isinstance(call, exp.Func) and not is_part and not isinstance(call, _SAME_EVERYWHERE):
        name = call.name if isinstance(call, exp.Anonymous) else call.sql_name()
        raise InexactError(node, f"pitlint knows no function there with the same values as `{name.upper()}`.")


def check_statement(tree: exp.Expr, route: Route) -> None:
    for node in tree.walk():
        if reason := _reason(node, route):
            raise InexactError(node, reason)
    if isinstance(tree, exp.Create):
        is_temporary = tree.find(exp.TemporaryProperty) is not None
        if is_temporary and not route.target.has_temporary_tables:
            raise InexactError(tree, "it has no temporary tables. Use a CTE.")
        # The rest say how one engine stores the result.
        tree.set(
            "properties", exp.Properties(expressions=[exp.TemporaryProperty()]) if is_temporary else None
        )
        if not route.target.replaces_tables and tree.kind == "TABLE":
            tree.set("replace", False)


def _reason(node: exp.Expr, route: Route) -> str | None:
    if construct := _CONSTRUCTS.get(type(node)):
        return f"{construct} does not work alike in the two dialects."
    if isinstance(node, exp.Star) and any(
        node.args.get(edit)
        for edit in ("except_", "replace", "rename")
        if edit not in route.target.star_edits
    ):
        return "it cannot leave columns out of `*`, or change them. List the columns."
    if isinstance(node, exp.SetOperation) and node.args.get("by_name") and not route.target.has_union_by_name:
        return "it matches the columns of a UNION by place. List them in the same order."
    if isinstance(node, exp.Join) and node.method == "POSITIONAL":
        return "its rows have no positions to join by."
    if isinstance(node, exp.Lateral) and not route.target.lateral:
        return "it has no LATERAL join. Use a join with GROUP BY, or a feature spec."
    if isinstance(node, exp.Lateral) and node.find(exp.Limit) and route.target.lateral == "without_limit":
        return "it has no LIMIT in a LATERAL join. Use ROW_NUMBER(), or a feature spec."
    if isinstance(node, exp.Distinct) and node.args.get("on") and not route.target.has_distinct_on:
        return "it has no DISTINCT ON. Use QUALIFY ROW_NUMBER() OVER (...) = 1."
    return None
