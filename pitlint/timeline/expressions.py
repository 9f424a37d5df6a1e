"""The value of a scalar expression: a handler for each kind of node gives its term and its dependencies.

A function with no handler depends on whatever its arguments do.

    SELECT my_score(o.amount, d.total) AS score FROM samples s
    LEFT JOIN orders o ON o.user_id = s.user_id AND o.ts <= s.ts
    LEFT JOIN daily d ON d.user_id = s.user_id
    -- score: daily (-inf, +inf), orders (-inf, t]
"""

from collections.abc import Callable

from msgspec.structs import replace
from sqlglot import exp

from pitlint.durations import UNITS, ZERO
from pitlint.sql.dates.meaning import read_interval, read_time
from pitlint.sql.functions import aggregate_name
from pitlint.sql.structure import AGGREGATE_WRAPPERS
from pitlint.timeline.algebra.relations import Value, deps_of, opaque
from pitlint.timeline.algebra.terms import Term, Var
from pitlint.timeline.operators import subqueries
from pitlint.timeline.operators.aggregates import aggregate
from pitlint.timeline.operators.from_items import looked_up
from pitlint.timeline.operators.windows import window
from pitlint.timeline.scalars import arithmetic, choices, conditions, predicates
from pitlint.timeline.scalars.arithmetic import constant, number_of, strict
from pitlint.timeline.scalars.functions import calling, is_defined
from pitlint.timeline.scalars.parameters import parameter
from pitlint.timeline.scope import Scope

_LARGEST = 1e30
Handler = Callable[[Scope, exp.Expr], Value]


def evaluate(scope: Scope, node: exp.Expr) -> Value:
    if type(node) is not exp.Column or not node.table:
        reading = read_time(node, scope.context.script.dialect)
        if reading is not None:
            return arithmetic.read(scope, reading, node)
    return _handler(type(node))(scope, node)


def _column(scope: Scope, node: exp.Expr) -> Value:
    assert isinstance(node, exp.Column)
    if node.is_star:
        return _whole_row(scope, node.table.lower())
    name, qualifier = node.name.lower(), node.table.lower()
    if node.db and not any(source.alias == qualifier for source in scope.sources):
        # `s.totals.visits`: a field of a struct column.
        return opaque(scope.column(qualifier, node.db.lower()).deps)
    value = scope.column(name, qualifier)
    if not value.var.fixed and scope.context.is_cutoff_column(name):
        return parameter(scope, name)
    return value


def _whole_row(scope: Scope, alias: str) -> Value:
    sources = [source for source in scope.sources if source.alias == alias]
    values = [source.joined(column.value) for source in sources for column in source.relation.columns]
    values += [
        open_schema.lookup(name)
        for s in sources
        for open_schema in s.open_schemas()
        for name in (*open_schema.known, "*")
    ]
    return opaque(deps_of(values))


def _literal(scope: Scope, node: exp.Expr) -> Value:
    if node.name == scope.context.anchor.cutoff and node.name.isdecimal():
        # A time that is a plain count, such as minutes since admission.
        return arithmetic.as_time(constant(int(node.name)))
    try:
        return constant(node.name if node.is_string else min(float(node.name), _LARGEST))
    except ValueError:
        return opaque()


def _interval(scope: Scope, node: exp.Expr) -> Value:
    parts = read_interval(node, scope.context.script.dialect) or ()
    amounts = [scope.value(amount) for amount, _ in parts]
    total = ZERO
    for amount, (_, unit) in zip(amounts, parts, strict=True):
        number = number_of(amount)
        if number is None:
            return opaque(deps_of(amounts))
        total = total.plus(UNITS[unit].times(number))
    return Value(Term(Var()), interval=total) if parts else _generic(scope, node)


def _cast(scope: Scope, node: exp.Expr) -> Value:
    assert isinstance(node, exp.Cast)
    if node.to.is_type(exp.DataType.Type.INTERVAL):
        return _interval(scope, node)
    value = scope.value(node.this)
    if node.to.is_type(*exp.DataType.INTEGER_TYPES) and value.term.unit and value.constant is None:
        return arithmetic.floored(scope, value)
    return value


def _sum(scope: Scope, node: exp.Expr) -> Value:
    # A long sum leans left; a loop keeps it clear of the recursion limit.
    chain = [node]
    dialect = scope.context.script.dialect
    while type(chain[-1].this) in (exp.Add, exp.Sub) and read_time(chain[-1].this, dialect) is None:
        chain.append(chain[-1].this)
    total = scope.value(chain[-1].this)
    for link in reversed(chain):
        total = _remainder_removed(scope, link, total) or arithmetic.added(
            scope, total, scope.value(link.expression), 1 if isinstance(link, exp.Add) else -1
        )
    return total


def _remainder_removed(scope: Scope, node: exp.Expr, total: Value) -> Value | None:
    """`ts - ts % 3600` is the start of the hour."""
    right = node.expression.unnest()
    if not (isinstance(node, exp.Sub) and isinstance(right, exp.Mod) and total.var.is_time):
        return None
    size = scope.value(right.expression)
    if scope.value(right.this).term[:2] != total.term[:2] or not number_of(size):
        return None
    buckets = arithmetic.floored(scope, arithmetic.scaled(scope, total, size, divide=True))
    return arithmetic.scaled(scope, buckets, size, divide=False)


def _product(scope: Scope, node: exp.Expr) -> Value:
    left, right = scope.value(node.this), scope.value(node.expression)
    result = arithmetic.scaled(scope, left, right, divide=not isinstance(node, exp.Mul))
    return (
        arithmetic.floored(scope, result) if isinstance(node, exp.IntDiv) and not result.constant else result
    )


def _absolute(scope: Scope, node: exp.Expr) -> Value:
    """`ABS(a - b) <= n` bounds both ways; the comparison looks inside for that."""
    return strict([scope.value(node.this)], keeps_zero=True)


def _ordering(scope: Scope, node: exp.Expr) -> Value:
    if isinstance(node, exp.LT | exp.LTE) and isinstance(node.this, exp.Abs):
        span, limit = scope.value(node.this.this), scope.value(node.expression)
        sides = [predicates.less(scope, side, limit, node) for side in (span, arithmetic.negated(span))]
        return conditions.conjunction(scope, sides)
    return predicates.ordering(scope, node)


def _connective(scope: Scope, node: exp.Expr) -> Value:
    combine = conditions.conjunction if isinstance(node, exp.And) else conditions.disjunction
    return combine(scope, [scope.value(part) for part in node.flatten()])


def _membership(scope: Scope, node: exp.Expr) -> Value:
    if node.args.get("query"):
        return subqueries.membership(scope, node, node.this, node.args["query"])
    value = scope.value(node.this)
    options = [scope.value(option) for option in node.expressions]
    if isinstance(table := node.args.get("field"), exp.Column) and scope.context.engine.in_takes_table:
        return opaque(deps_of([value, looked_up(scope, table)]))
    if not options:
        return _generic(scope, node)
    return conditions.disjunction(scope, [predicates.equal(scope, value, option, node) for option in options])


def _call(scope: Scope, node: exp.Expr) -> Value:
    if isinstance(node, AGGREGATE_WRAPPERS) or aggregate_name(node):
        return aggregate(scope, node)
    if isinstance(node, exp.Anonymous):
        if is_defined(scope, node):
            with calling(scope, node) as (inner, body):
                return inner.value(body)
        if node.name.lower().startswith(scope.context.engine.lookups) and len(node.expressions) > 1:
            table, column, *keys = node.expressions
            return opaque(deps_of([looked_up(scope, table, column.name), *map(scope.value, keys)]))
        if node.name.lower() in ("iif", "iff") and len(node.expressions) > 1:
            return choices.case(scope, node)
    return _generic(scope, node)


def _generic(scope: Scope, node: exp.Expr) -> Value:
    """Any other function needs what its arguments need."""
    children = node.flatten() if isinstance(node, exp.DPipe) else node.iter_expressions()
    operands = [scope.value(child) for child in children if not isinstance(child, _NOT_VALUES)]
    if isinstance(node, _STRICT):
        return strict(operands, keeps_zero=isinstance(node, exp.Round | exp.Sqrt))
    return opaque(deps_of(operands))


def _inside(scope: Scope, node: exp.Expr) -> Value:
    return scope.value(node.this)


def _respelled(scope: Scope, node: exp.Expr) -> Value:
    """Trimming or padding a time's text leaves it the same time."""
    operands = [scope.value(child) for child in node.iter_expressions()]
    variable = [operand for operand in operands if operand.constant is None]
    if len(variable) == 1 and variable[0] is operands[0] and variable[0].var.is_time:
        return replace(variable[0], lineage=())
    return opaque(deps_of(operands))


_NOT_VALUES = (exp.Identifier, exp.DataType, exp.Var, exp.Star)
_STRICT = (
    exp.Round,
    exp.Sqrt,
    exp.Ln,
    exp.Log,
    exp.Pow,
    exp.Mod,
    exp.Ceil,
    exp.Length,
    exp.Extract,
    exp.Like,
)
_HANDLERS: dict[type[exp.Expr], Handler] = {
    exp.Column: _column,
    exp.Literal: _literal,
    exp.Null: lambda scope, node: constant(None),
    exp.Boolean: lambda scope, node: constant(float(node.this)),
    exp.Placeholder: lambda scope, node: parameter(scope, node.name),
    exp.Parameter: lambda scope, node: parameter(scope, node.name),
    exp.Interval: _interval,
    exp.Cast: _cast,
    exp.Neg: lambda scope, node: arithmetic.negated(scope.value(node.this)),
    exp.Floor: lambda scope, node: arithmetic.floored(scope, scope.value(node.this)),
    exp.Abs: _absolute,
    exp.Not: lambda scope, node: conditions.negation(scope.value(node.this)),
    exp.Between: predicates.between,
    exp.Is: conditions.is_test,
    exp.In: _membership,
    exp.Coalesce: choices.coalesce,
    exp.Nullif: choices.null_if,
    exp.Exists: subqueries.exists,
    exp.Window: window,
    **dict.fromkeys((exp.Paren, exp.Alias, exp.Ordered, exp.Lambda), _inside),
    **dict.fromkeys((exp.Add, exp.Sub), _sum),
    **dict.fromkeys((exp.Mul, exp.Div, exp.IntDiv, exp.SafeDivide), _product),
    **dict.fromkeys(predicates.ORDERINGS, _ordering),
    **dict.fromkeys((exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ), predicates.equality),
    **dict.fromkeys((exp.And, exp.Or), _connective),
    **dict.fromkeys((exp.Case, exp.If), choices.case),
    **dict.fromkeys((exp.Least, exp.Greatest), choices.extreme),
    **dict.fromkeys((exp.Subquery, exp.Select, exp.SetOperation), subqueries.scalar),
    **dict.fromkeys((exp.Trim, exp.Replace, exp.RegexpReplace), _respelled),
}


def _handler(kind: type[exp.Expr]) -> Handler:
    if kind not in _HANDLERS:
        _HANDLERS[kind] = next((_HANDLERS[base] for base in kind.__mro__ if base in _HANDLERS), _call)
    return _HANDLERS[kind]
