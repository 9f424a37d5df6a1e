"""DuckDB's SQL to a tree and back, with as little interpretation as sqlglot allows."""

from collections.abc import Iterator
from itertools import pairwise

from sqlglot import Dialect, ErrorLevel, exp
from sqlglot.tokenizer_core import TokenType

_DUCKDB = Dialect.get_or_raise("duckdb")
_DISGUISE = "\ufdd0"
_SPECIAL_SYNTAX = frozenset(
    {"CAST", "TRY_CAST", "EXTRACT", "SUBSTRING", "TRIM", "POSITION", "OVERLAY", "IF", "COLUMNS", "UNNEST"}
)


class Unliftable(Exception):  # noqa: N818
    """Says why a part of the query stays with DuckDB."""


def parse(query: str) -> exp.Expr:
    """Calls stay as they are written: sqlglot would turn some into others that differ in the corners."""
    tokens, parser = _DUCKDB.tokenize(query), _DUCKDB.parser()
    for token, following in pairwise(tokens):
        name = token.text.upper()
        known = name in parser.FUNCTIONS or name in parser.FUNCTION_PARSERS
        is_call = token.token_type is TokenType.VAR or name in ("FIRST", "LIST", "UUID")
        if known and is_call and following.token_type is TokenType.L_PAREN and name not in _SPECIAL_SYNTAX:
            token.text, token.token_type = token.text + _DISGUISE, TokenType.VAR
    tree = parser.parse(tokens, query)[0]
    if tree is None:
        raise Unliftable("it is empty")
    for node in tree.find_all(exp.Anonymous, exp.Identifier):
        if isinstance(node.this, str):
            node.set("this", node.this.removesuffix(_DISGUISE))
    return tree


def sql(node: exp.Expr) -> str:
    return _DUCKDB.generate(
        node, comments=False, normalize_functions=False, unsupported_level=ErrorLevel.RAISE
    )


def raw(text: str) -> exp.Expr:
    """Finished SQL as a node. sqlglot writes a number's text as it stands."""
    return exp.Literal(this=text, is_string=False)


def conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    if isinstance(condition, exp.Where | exp.Paren):
        yield from conjuncts(condition.this)
    elif isinstance(condition, exp.And):
        yield from conjuncts(condition.this)
        yield from conjuncts(condition.expression)
    elif condition is not None and condition != exp.true():
        yield condition


def all_of(conditions: list[exp.Expr]) -> str:
    return " AND ".join(f"({sql(condition)})" for condition in conditions) or "true"


def set_where(select: exp.Select, conditions: list[exp.Expr]) -> None:
    select.set("where", exp.Where(this=exp.and_(*conditions, copy=False)) if conditions else None)


def call_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def own_nodes(root: exp.Expr) -> Iterator[exp.Expr]:
    """The nodes of one query, down to but not inside the queries that it holds."""
    return root.walk(prune=lambda node: node is not root and isinstance(node, exp.Query | exp.With))


def has_only(node: exp.Expr, *parts: str) -> bool:
    return all(key in parts or not value for key, value in node.args.items())


def visible_ctes(node: exp.Expr) -> list[list[exp.CTE]]:
    """By WITH clause, the innermost first."""
    levels, inside = [], None
    while True:
        if isinstance(node, exp.CTE):
            inside = node
        elif (clause := node.args.get("with_")) is not None:
            if clause.args.get("recursive") and inside is not None and inside.parent is clause:
                raise Unliftable("it is part of a recursive WITH")
            ctes = clause.expressions
            levels.append(ctes[: inside.index] if inside is not None and inside.parent is clause else ctes)
        if node.parent is None:
            return [level for level in levels if level]
        node = node.parent


def standalone(query: str, place: exp.Expr) -> str:
    """`query` with the CTEs that it may need, of those that can be seen from `place`."""
    for ctes in visible_ctes(place):
        text, needed = query.lower(), list[str]()
        for cte in reversed(ctes):
            if cte.alias.lower().replace('"', '""') in text:
                needed.insert(0, sql(cte))
                text += needed[0].lower()
        if needed:
            keyword = "WITH RECURSIVE" if ctes[0].parent and ctes[0].parent.args.get("recursive") else "WITH"
            body = f"SELECT * FROM ({query})" if query.startswith("WITH") else query
            query = f"{keyword} {', '.join(needed)} {body}"
    return query
