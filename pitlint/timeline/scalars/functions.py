"""Calls of the macros and SQL functions that a script defines.

The body is analysed at each call, with the call's arguments.

    CREATE MACRO in_week_before(a, b) AS a >= b - INTERVAL 7 DAY AND a < b;
    SELECT o.amount FROM samples s JOIN orders o USING (user_id) WHERE in_week_before(o.ts, s.ts)
    -- amount: orders [t-7d, t)
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlglot import exp

from pitlint.timeline.scope import Scope


def is_defined(scope: Scope, node: exp.Expr) -> bool:
    context = scope.context
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    return name in context.script.functions and name not in context.expanding


@contextmanager
def calling(scope: Scope, call: exp.Expr) -> Iterator[tuple[Scope, exp.Expr]]:
    """The function's body, and a scope in which its parameters are the call's arguments."""
    context, name = scope.context, call.name.lower()
    function = context.script.functions[name]
    inner = Scope(context, None, {})
    inner.facts, inner.per_sample = scope.facts, scope.per_sample
    inner.arguments = dict(zip(function.parameters, map(scope.value, call.expressions), strict=False))
    context.expanding.add(name)
    try:
        yield inner, function.body
    finally:
        context.expanding.discard(name)
