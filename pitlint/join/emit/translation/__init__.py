"""A query in one dialect as native SQL in another, with the same values.

sqlglot spells the result. What it would pass through, drop or only approximate is first rewritten here.
"""

import re
from collections.abc import Callable

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from pitlint.errors import PitlintError
from pitlint.join.emit.targets import TARGETS, target_named
from pitlint.join.emit.translation import aggregates, dates, frames, numbers, refusals, selects
from pitlint.join.emit.translation.asof import lower_asof
from pitlint.join.emit.translation.route import InexactError, Route
from pitlint.sql.dialects import grammar
from pitlint.sql.parsing import parse_script
from pitlint.sql.script import Script, Step

_OPENING_COMMENTS = re.compile(r"(?:[ \t]*--.*\n)*")
_DECLARED_DIALECT = re.compile(r"(pitlint:.*\bdialect\s*=\s*)[\w-]+")
_SIMPLE_TEXT = re.compile(r"[\w .-]*")


def translate(script: Script, dialect: str) -> str:
    """Raises `PitlintError`, with the line and the reason, for what cannot be exact."""
    route = Route(script.dialect, target_named(dialect))
    if TARGETS.get(route.source) is route.target:
        return script.text
    for problem in script.problems:
        raise PitlintError(f"{script.path}:{script.position(problem.span.start)[0]}: {problem.message}")
    statements = []
    for step in script.steps:
        try:
            statements.append(_statement(step, route))
        except (SqlglotError, RecursionError) as error:
            line, _ = script.position(_place_of(error, script, step))
            raise PitlintError(f"{script.path}:{line}: cannot write this in {dialect}: {error}") from error
    opening = _DECLARED_DIALECT.sub(rf"\g<1>{route.dialect}", _OPENING_COMMENTS.findall(script.text)[0])
    return opening + ";\n\n".join(statements) + (";\n" if len(statements) > 1 else "\n")


def translate_value(
    expression: exp.Expr, dialect: str, column: Callable[[str], tuple[str, exp.DataType]]
) -> str:
    """A spec's expression, with the value that DuckDB gives it. `column` gives each one's SQL and type."""
    route = Route("duckdb", target_named(dialect))
    kept: list[exp.Expr] = []

    def masked(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Column):
            name, *fields = node.parts
            sql, kind = column(name.name)
            node = exp.Var(this=".".join([sql, *(field.sql(dialect) for field in fields)]))
            node.type = None if fields else kind
        elif not node.is_string or _SIMPLE_TEXT.fullmatch(node.name):
            return node
        kept.append(node.copy())
        return exp.column(f"kept_{len(kept) - 1}")

    # Reading it again keeps date functions as they were written; no user's text is taken for a template.
    tree = expression.transform(masked)
    if dialect != "duckdb" and any(
        not isinstance(call, exp.Connector) for call in tree.find_all(exp.Func, exp.Interval)
    ):
        statements = parse_script(f"SELECT {tree.sql('duckdb')}", dialect="duckdb").statements
        tree = statements[0].expressions[0] if statements else tree
    holder = exp.Tuple(expressions=[tree])
    for mask in list(holder.find_all(exp.Column)):
        if mask.name.startswith("kept_"):
            mask.replace(kept[int(mask.name.removeprefix("kept_"))].copy())
    if dialect != "duckdb":
        _lower_values(holder, route, check=False)
    return route.sql(holder.expressions[0])


def _place_of(error: BaseException, script: Script, step: Step) -> int:
    """Where the cause stands in the file. `_statement` has numbered the nodes of its copy."""
    cause = error.node.walk() if isinstance(error, InexactError) else ()
    number = next((node.meta["number"] for node in cause if "number" in node.meta), None)
    if number is None or step.tree is None:
        return step.span.start
    return script.span(list(step.tree.walk())[number]).start


def _statement(step: Step, route: Route) -> str:
    if step.tree is None:
        tree = sqlglot.parse_one(step.sql, read=grammar(route.source))
        if not isinstance(tree, exp.Drop):
            raise InexactError(
                tree, "only queries, and statements that store or drop their results, carry over."
            )
        return route.sql(tree)
    tree = step.tree.copy()
    for number, node in enumerate(tree.walk()):
        node.meta["number"] = number
    refusals.check_statement(tree, route)
    holder = exp.Tuple(expressions=[tree])
    for select in reversed(list(holder.find_all(exp.Select))):
        frames.inline_named_windows(select)
        lower_asof(select, route)
        selects.lower_select(select, route)
    for window in list(holder.find_all(exp.Window)):
        frames.lower_frame(window, route)
    _lower_values(holder, route, check=True)
    return route.sql(holder.expressions[0], pretty=True)


def _lower_values(holder: exp.Expr, route: Route, *, check: bool) -> None:
    """Innermost first, since a rewritten node holds its operands as finished text."""
    numbers.note_types(holder, route)
    for node in reversed(list(holder.dfs())[1:]):
        results = (module.lowered(node, route) for module in (frames, dates, aggregates, numbers))
        lowered = next((result for result in results if result is not None), None)
        if lowered is not None and lowered is not node:
            lowered.type = node.type
            node.replace(lowered)
        if check:
            refusals.check_node(node if lowered is None else lowered, route)
