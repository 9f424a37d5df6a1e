"""Plain Python: lists, dicts, constants, and the meeting of two branches."""

import ast
from copy import copy

from msgspec.structs import replace

from pitlint.training import learning
from pitlint.training.rows import RowSelection, narrowed
from pitlint.training.values import (
    Data,
    Folds,
    Instance,
    Items,
    Kind,
    PythonCall,
    PythonConstant,
    PythonFunction,
    Tool,
    Value,
    as_data,
    element,
    unknown,
)

_MOST_ROUNDS = 4
_MOST_ITEMS = 500


def truth(value: Value) -> bool | None:
    if isinstance(value, PythonConstant):
        return bool(value.value)
    return True if isinstance(value, Tool | PythonFunction | Instance) else None


def operation(node: ast.expr, operands: list[Value]) -> Value | None:
    """The result of an operator, where constants or lists settle it."""
    match node, operands:
        case ast.UnaryOp(op=ast.Not()), [operand] if (holds := truth(operand)) is not None:
            return PythonConstant(not holds)
        case ast.UnaryOp(op=ast.USub()), [PythonConstant(int(number))]:
            return PythonConstant(-number)
        case ast.BinOp(op=ast.Add()), [Items() as left, Items() | Data() as right]:
            joined = Items(list(left.values), complete=left.complete)
            extend(joined, right)
            return joined
        case ast.BoolOp(op=operator), _:
            decisive = isinstance(operator, ast.Or)
            open_operands = [operand for operand in operands if truth(operand) is not (not decisive)]
            settled = next((operand for operand in open_operands if truth(operand) is decisive), None)
            return settled or (None if len(open_operands) > 1 else (open_operands or operands)[-1])
        case ast.Compare(ops=[ast.Is() | ast.Eq() | ast.IsNot() | ast.NotEq() as test]), [
            left,
            PythonConstant() as right,
        ]:
            is_known = isinstance(left, PythonConstant | Tool | Items) or (
                right.value is None and _was_made(left)
            )
            return PythonConstant((left == right) == isinstance(test, ast.Is | ast.Eq)) if is_known else None
    return None


def either(one: Value, other: Value) -> Value:
    """A variable that two branches set differently: the one that went through more, with both histories."""
    if one is other or other == PythonConstant(None):
        return one
    if one == PythonConstant(None):
        return other
    if isinstance(one, Data) and isinstance(other, Data):
        if one.rows == other.rows:
            return replace(one, marks=one.marks | other.marks, clock=one.clock or other.clock)
        return max(one, other, key=lambda data: max(map(len, data.rows), default=0))
    if isinstance(one, PythonConstant) and one != other:
        return Data() if isinstance(other, PythonConstant) else other
    return one


def rounds(source: Value) -> list[Value]:
    """What a loop's variable is set to. One round stands for all of those that can't be told apart."""
    if isinstance(source, Folds):
        return [learning.fold_positions(source)]
    if not isinstance(source, Items) or not source.values:
        return [element(source)]
    items = source.keys or source.values
    if len(items) > _MOST_ROUNDS and all(isinstance(item, PythonConstant) for item in items):
        return [Data()]
    return items[:_MOST_ROUNDS]


def unpacked(value: Value, target: ast.Tuple | ast.List) -> list[Value]:
    size = len(target.elts)
    if isinstance(value, Items) and len(value.values) == size:
        return value.values
    data = as_data(value)
    # What an unknown function hands back in several pieces may be the sides of a split.
    return [
        replace(data, rows=narrowed(data.rows, RowSelection(f"{id(target)}.{piece}")))
        for piece in range(size)
    ]


def dictionary(keys: list[Value | None], values: list[Value]) -> Items:
    """A key of None stands for `**value`."""
    result = Items(keys=[])
    for key, value in zip(keys, values, strict=True):
        if key is None and isinstance(value, Items) and value.keys is not None:
            for inner_key, item in zip(value.keys, value.values, strict=True):
                store(result, inner_key, item)
        else:
            store(result, key or PythonConstant("**"), value)
    return result


def keywords(options: Items) -> dict[str, Value]:
    pairs = zip(options.keys or (), options.values, strict=False)
    return {str(key.value): value for key, value in pairs if isinstance(key, PythonConstant)}


def lookup(items: Items, index: Value) -> Value | None:
    if items.keys is not None:
        if index in items.keys:
            return items.values[items.keys.index(index)]
        return items.values[-1] if items.values else unknown()
    if isinstance(index, PythonConstant) and isinstance(index.value, int) and items.complete:
        return items.values[index.value] if -len(items.values) <= index.value < len(items.values) else None
    return next((item for item in items.values if isinstance(item, Tool | Items)), None)


def store(items: Items, key: Value, value: Value) -> None:
    if items.keys is None:
        extend(items, Items([value], complete=False))
    elif key in items.keys:
        items.values[items.keys.index(key)] = value
    else:
        items.keys.append(key)
        items.values.append(value)


def extend(items: Items, more: Value) -> None:
    added = more.values if isinstance(more, Items) else [more]
    fits = len(items.values) + len(added) <= _MOST_ITEMS
    items.complete = items.complete and fits and isinstance(more, Items) and more.complete
    if fits:
        items.values += added


def collected(value: Value) -> Value:
    """An item gathered in a loop. Normalizing it by its own statistics used none of the others."""
    if not isinstance(value, Data):
        return value
    own = {fit for fit in value.fits(Kind.STATISTIC) if fit.rows == value.rows}
    return replace(value, marks=frozenset(mark for mark in value.marks if mark.fit not in own))


def method(items: Items, call: PythonCall) -> Value | None:
    first = call.argument(0)
    match call.name, first:
        case "append" | "extend", _ if first is not None and items.keys is None:
            extend(items, Items([collected(first)]) if call.name == "append" else first)
        case "remove", PythonConstant() if first in items.values and items.keys is None:
            items.values.remove(first)
        case "update", Items(keys=list(keys), values=values):
            for key, value in zip(keys, values, strict=True):
                store(items, key, value)
        case "get", _ if first is not None:
            return lookup(items, first)
        case "items", None if items.keys is not None:
            return Items([Items([*pair]) for pair in zip(items.keys, items.values, strict=True)])
        case "values", None:
            return Items(list(items.values))
        case "copy", None:
            return replace(items, values=list(items.values), keys=copy(items.keys))
        case _:
            return None
    return PythonConstant(None)


def builtin(call: PythonCall) -> Value | None:
    first = call.argument(0)
    match call.name, first:
        case "list" | "tuple" | "tqdm" | "iter" | "sorted" | "deepcopy", Items() | Folds() | Tool():
            return first
        case "next", Folds():
            return rounds(first)[0]
        case "enumerate", _ if first is not None:
            return Items([Items([Data(), item]) for item in rounds(first)], complete=False)
        case "zip", _:
            return Items(
                [Items([*row]) for row in zip(*map(rounds, call.arguments), strict=False)], complete=False
            )
        case "dict", None:
            return dictionary([*map(PythonConstant, call.options)], [*call.options.values()])
    return None


def _was_made(value: Value) -> bool:
    return isinstance(value, Data) and bool(value.marks)
