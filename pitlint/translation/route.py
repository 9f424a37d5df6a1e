"""The two dialects of a translation."""

from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import ErrorLevel, UnsupportedError

from pitlint.sql.dialects.record import Dialect, Values
from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.dialects.writing import Functions, Target

_LONGEST = 1_000_000
_BINDS_TIGHTLY = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.DPipe, exp.AtTimeZone)


class InexactError(UnsupportedError):
    def __init__(self, node: exp.Expr, reason: str) -> None:
        super().__init__(reason)
        self.node = node


class Route(NamedTuple):
    source: str
    target: Target
    runs: bool = False
    """Whether DuckDB is about to run the result. What has no rule is then left to sqlglot, and to DuckDB."""

    @property
    def dialect(self) -> str:
        return self.target.name

    @property
    def source_values(self) -> Values:
        return DIALECTS[self.source].values or Values()

    @property
    def target_values(self) -> Values:
        return self.record.values or Values()

    @property
    def record(self) -> Dialect:
        """The target's."""
        return DIALECTS[self.dialect]

    @property
    def forms(self) -> Functions:
        return self.target.functions

    def sql(self, node: exp.Expr, *, pretty: bool = False) -> str:
        return node.sql(self.dialect, unsupported_level=ErrorLevel.RAISE, pretty=pretty, comments=False)

    def term(self, node: exp.Expr) -> str:
        """SQL that an operator can be put next to."""
        return f"({self.sql(node)})" if _is_compound(node) else self.sql(node)


def written(sql: str, *, infix: bool = False, at: exp.Expr | None = None) -> exp.Expr:
    """Finished SQL as a node. An `infix` one gets parentheses if it will stand `at` an arithmetic operand."""
    if infix and at is not None and isinstance(at.parent, _BINDS_TIGHTLY):
        leads_a_sum = isinstance(at.parent, exp.Add | exp.Sub) and at.arg_key == "this"
        sql, infix = (sql, True) if leads_a_sum else (f"({sql})", False)
    if len(sql) > _LONGEST:  # Some forms repeat an operand, so nesting them grows fast.
        raise UnsupportedError("one expression would be longer than the limit of 1 MB of SQL.")
    node = exp.Var(this=sql)
    node.meta["infix"] = infix
    return node


def only_where(condition: exp.Expr, value: exp.Expr) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition.copy(), true=value.copy())])


def grouped(value: exp.Expr) -> exp.Expr:
    """A copy that an operator can be put next to."""
    return exp.paren(value) if _is_compound(value) else value.copy()


def is_present(value: exp.Expr) -> exp.Expr:
    return exp.Is(this=grouped(value), expression=exp.Not(this=exp.Null()))


def _is_compound(node: exp.Expr) -> bool:
    return isinstance(node, exp.Binary | exp.Predicate | exp.Not) or bool(node.meta_get("infix"))
