"""A script in one dialect as SQL with the same result in another, or a refusal."""

import re
from collections.abc import Mapping

import sqlglot
from sqlglot import exp

from pitlint.errors import PitlintError
from pitlint.sql.dialects import grammar
from pitlint.sql.script import Script, Step

_SESSION = re.compile(
    r"\s*(?:SET(?!.*zone)|DECLARE|USE|GO|ADD|ANALYZE|BEGIN|COMMIT|END|GRANT|PRINT|REFRESH|UNCACHE|MSCK)\b",
    re.IGNORECASE | re.DOTALL,
)
_HIVE_LIKE = ("spark", "databricks", "hive", "maxcompute")
_TRUNCATES_CASTS = (*_HIVE_LIKE, "tsql", "sqlite")
_HIVE_FUNCTIONS = {"mean": "avg", "std": "stddev_samp"}
_WHOLE_NUMBER = """CASE
    WHEN typeof(:x) LIKE 'TIMESTAMP%' THEN CAST(floor(epoch(TRY_CAST(:x AS TIMESTAMPTZ))) AS BIGINT)
    WHEN TRY_CAST(:x AS DOUBLE) % 1 <> 0 THEN TRY_CAST(trunc(TRY_CAST(:x AS DOUBLE)) AS BIGINT)
    ELSE :cast END"""


def transpile(script: Script, target: str) -> str:
    for problem in script.problems:
        raise PitlintError(f"{script.path}:{script.position(problem.span.start)[0]}: {problem.message}")
    steps = [step for step in script.steps if step.tree or not _SESSION.match(step.sql)]
    return ";\n".join(_statement(script, step, target) for step in steps)


def _statement(script: Script, step: Step, target: str) -> str:
    source = grammar(script.dialect)
    try:
        tree = _as_plain_statement(sqlglot.parse_one(step.sql, read=source))
        if isinstance(tree, exp.Command):
            raise sqlglot.errors.UnsupportedError("It has a clause that only its own engine knows.")
        variables = {
            name.casefold(): sqlglot.parse_one(value.sql(source), read=source)
            for name, value in script.definitions.items()
        }
        _inline(tree, variables, bare=script.dialect != "tsql")
        if target == "duckdb":
            # Innermost first, because a repair copies its operands.
            for node in reversed(list(tree.dfs())[1:]):
                if (repaired := _same_on_duckdb(node, script.dialect)) is not node:
                    node.replace(repaired)
        return tree.sql(target, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except (sqlglot.errors.SqlglotError, RecursionError, TypeError) as error:
        reason = error.errors[0]["description"] if isinstance(error, sqlglot.ParseError) else error
        line, _ = script.position(step.span.start)
        raise PitlintError(
            f"{script.path}:{line}: this {script.dialect} statement cannot run on {target}: {reason}"
        ) from error


def _as_plain_statement(tree: exp.Expr) -> exp.Expr:
    """Without what only says how a warehouse stores the result."""
    if isinstance(tree, exp.Cache) and tree.expression:
        return exp.Create(this=tree.this, kind="TABLE", expression=tree.expression)
    if isinstance(tree, exp.Create):
        tree.set("properties", None)
    if isinstance(tree, exp.Insert):
        tree.set("overwrite", None)
        for partition in list(tree.this.find_all(exp.Partition)):
            partition.pop()
    return tree


def _inline(tree: exp.Expr, variables: Mapping[str, exp.Expr], *, bare: bool) -> None:
    for node in list(tree.find_all(exp.Parameter, exp.Placeholder, exp.Column)) if variables else ():
        name = node.name.casefold()
        if name in variables and (not isinstance(node, exp.Column) or (bare and not node.table)):
            value = exp.paren(variables[name])
            _inline(value, {other: each for other, each in variables.items() if other != name}, bare=bare)
            node.replace(value.this if value.this.is_string else value)


def _same_on_duckdb(node: exp.Expr, dialect: str) -> exp.Expr:
    """The node, or its replacement where sqlglot's DuckDB SQL for it would give another value."""
    if isinstance(node, exp.Div) and node.args.get("typed"):
        return _duckdb(
            "(:a // nullif(:b, 0))" if node.args.get("safe") else "(:a // :b)", a=node.left, b=node.right
        )
    if (
        isinstance(node, exp.Cast)
        and node.to.is_type(*exp.DataType.INTEGER_TYPES)
        and dialect in _TRUNCATES_CASTS
    ):
        return _duckdb(_WHOLE_NUMBER, x=node.this, cast=node)
    if isinstance(node, exp.ArgMax | exp.ArgMin) and not node.args.get("count"):
        name = "arg_max_null" if isinstance(node, exp.ArgMax) else "arg_min_null"
        return exp.Anonymous(this=name, expressions=[node.this, node.expression])
    return _same_as_hive(node) if dialect in _HIVE_LIKE else node


def _same_as_hive(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.TsOrDsAdd | exp.AddMonths):
        return exp.Cast(this=node.copy(), to=exp.DataType.build("DATE"))
    if isinstance(node, exp.DateDiff | exp.TimestampDiff) and node.unit:
        # Spark counts whole units elapsed, where DuckDB's date_diff counts boundaries crossed.
        later, earlier = (
            side.this if isinstance(side, exp.TsOrDsToDate) else side for side in (node.this, node.expression)
        )
        times = [exp.cast(side, "TIMESTAMP") for side in (earlier, later)]
        return exp.Anonymous(this="date_sub", expressions=[exp.Literal.string(node.unit.name), *times])
    if isinstance(node, exp.StrToUnix) and re.sub("strict", "", node.text("format")) in (
        "",
        "%Y-%m-%d %H:%M:%S",
    ):
        return _duckdb("CAST(floor(epoch(CAST(:x AS TIMESTAMPTZ))) AS BIGINT)", x=node.this)
    if isinstance(node, exp.Anonymous) and node.name.lower() in _HIVE_FUNCTIONS:
        return exp.Anonymous(this=_HIVE_FUNCTIONS[node.name.lower()], expressions=node.expressions)
    return node


def _duckdb(template: str, **operands: exp.Expr) -> exp.Expr:
    tree = sqlglot.parse_one(re.sub(r":(\w+)", r"$\1", template), read="duckdb")
    for hole in list(tree.find_all(exp.Placeholder)):
        hole.replace(exp.paren(operands[hole.name]))
    return tree
