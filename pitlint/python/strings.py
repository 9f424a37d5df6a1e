"""The strings that Python code builds, with `{name}` wherever it puts in a value."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pitlint.limits import MAX_EXPANSION
from pitlint.python.source import Cell
from pitlint.sourcemap import Mapped, Part, quotation

_OPENING = re.compile(r"""#[^\n]*|([A-Za-z]{0,2})('''|\"\"\"|'|")""")
_FIELD = r"""\{(?:[^{}'"]|'[^'\n]*'|"[^"\n]*"|\{[^{}]*\})*+\}"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\r\n": "", "\\": "\\", "'": "'", '"': '"'}
_FORMAT_FIELD = re.compile(r"\{\{|\}\}|\{([^{}!:]*)[^{}]*\}")
_PERCENT_FIELD = re.compile(r"%%|%(?:\((\w+)\))?[-0-9.]*[sdifr]")
_SAME_VALUE = ("date", "isoformat", "strftime", "strip", "lstrip", "rstrip", "dedent", "str", "int", "repr")


class Found(NamedTuple):
    code: Mapped
    context: str
    """The name that the string is assigned to, or the function that it is passed to."""


def find_strings(cell: Cell) -> Iterator[Found]:
    return _Finder(cell).strings()


class _Finder:
    def __init__(self, cell: Cell) -> None:
        module = cell.tree
        self._code, self._text, self._module, self._span = cell.code, cell.code.text, module, cell.span
        stored = (n.id for n in ast.walk(module) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        self._assignments = Counter(stored)
        self._named: dict[str, list[Part]] = {}
        self._found: list[tuple[list[Part], str]] = []
        self._inlined: set[int] = set()

    def strings(self) -> Iterator[Found]:
        self._visit(self._module, "")
        for parts, context in self._found:
            if id(parts) not in self._inlined:
                yield Found(quotation(self._code, parts), context)

    def _visit(self, node: ast.AST, context: str) -> None:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return  # a docstring
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            context = _name_of(target)
            if self._assign(context, node.value, appends=isinstance(node, ast.AugAssign)):
                return
        elif isinstance(node, ast.expr) and (parts := self._parts(node)):
            self._found.append((parts, context))
            return
        elif isinstance(node, ast.Call):
            context = f"{context} {_name_of(node.func)}"
        elif isinstance(node, ast.keyword):
            context = node.arg or ""
        for child in ast.iter_child_nodes(node):
            self._visit(child, context)

    def _assign(self, name: str, value: ast.expr, appends: bool) -> bool:
        parts = self._parts(value)
        if appends and name in self._named:
            self._named[name] += parts or self._value(value)
        elif parts:
            self._named[name] = parts
            self._found.append((parts, name))
        return bool(parts)

    def _parts(self, node: ast.expr) -> list[Part]:
        """Empty unless the expression is a string that is written out, at least in part."""
        if isinstance(node, ast.JoinedStr) or (
            isinstance(node, ast.Constant) and isinstance(node.value, str)
        ):
            return list(self._literals(*self._span(node)))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            left, right = self._parts(node.left), self._parts(node.right)
            extends_query = isinstance(node.left, ast.Name) and node.left.id in self._named
            if left or right or extends_query:
                return (left or self._value(node.left)) + (right or self._value(node.right))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            values = node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
            return self._filled(self._parts(node.left), _PERCENT_FIELD, values)
        elif (
            isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "format"
        ):
            return self._filled(self._parts(node.func.value), _FORMAT_FIELD, node.args)
        return []

    def _literals(self, position: int, end: int) -> Iterator[Part]:
        """The content of adjacent string literals, read from the source since `ast` keeps no map of it."""
        while opening := _OPENING.search(self._text, position, end):
            position = opening.end()
            if opening[2] is None:
                continue
            prefix, quote = opening[1].lower(), opening[2]
            fields = rf"|\{{\{{|\}}\}}|{_FIELD}" if "f" in prefix else ""
            for special in re.compile(rf"{quote}|\\(?:\r\n|[^{{]){fields}").finditer(
                self._text, position, end
            ):
                yield Part(position, special.start())
                position = special.end()
                if special[0] == quote:
                    break
                yield from self._special(special, is_raw="r" in prefix)

    def _special(self, special: re.Match[str], is_raw: bool) -> list[Part]:
        written = special[0]
        if written.startswith("\\"):
            return [Part(*special.span(), None if is_raw else _ESCAPES.get(written[1:]))]
        if written in ("{{", "}}"):
            return [Part(*special.span(), written[0])]
        field = ast.parse(f"f'''{written}'''", mode="eval").body
        values = [part.value for part in ast.walk(field) if isinstance(part, ast.FormattedValue)]
        return self._value(values[0], special.span())

    def _filled(self, layout: list[Part], fields: re.Pattern[str], values: list[ast.expr]) -> list[Part]:
        parts, count = [], 0
        for position, end, replacement in layout:
            for field in fields.finditer(self._text, position, end) if replacement is None else ():
                parts.append(Part(position, field.start()))
                position, key = field.end(), field[1] or ""
                number = int(key) if key.isdecimal() else count
                if field[0] in ("{{", "}}", "%%"):
                    parts.append(Part(*field.span(), field[0][0]))
                elif (key and not key.isdecimal()) or number >= len(values):
                    parts.append(Part(*field.span(), _placeholder(key)))
                else:
                    parts += self._value(values[number], field.span())
                    count += 1
            parts.append(Part(position, end, replacement))
        return parts

    def _value(self, node: ast.expr, span: tuple[int, int] | None = None) -> list[Part]:
        """A piece of SQL that the name holds, or else a placeholder."""
        name = _name_of(node)
        held = self._named.get(name, []) if isinstance(node, ast.Name) else []
        text = quotation(self._code, held).text
        is_settled = self._assignments[name] == 1 or re.match(r"(?i)\s*(select|with)\s", text)
        if is_settled and re.search(r"[A-Za-z*,]\s+\S", text) and len(text) < MAX_EXPANSION // 10:
            self._inlined.add(id(held))
            return list(held)
        return [Part(*(span or self._span(node)), _placeholder(name))]


def _name_of(node: ast.expr) -> str:
    """`day` for `self.day`, `args["day"]` and `str(day.date())`; otherwise the code itself."""
    if isinstance(node, ast.Call) and _name_of(node.func) in _SAME_VALUE:
        if isinstance(node.func, ast.Attribute):
            return _name_of(node.func.value)
        if node.args:
            return _name_of(node.args[0])
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        return node.slice.value if isinstance(node.slice.value, str) else ast.unparse(node)
    return node.attr if isinstance(node, ast.Attribute) else ast.unparse(node)


def _placeholder(name: str) -> str:
    word = re.sub(r"\W+", "_", name).strip("_")
    return f"{{{word if word.isidentifier() else f'value_{word}'}}}"
