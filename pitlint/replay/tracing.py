"""Following the samples through a script's text, where the data alone cannot show them.

Nothing here judges a leak. A statement that is not edited, or cannot be parsed, runs as written.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import sqlglot
from sqlglot import exp

from pitlint.config import same_table
from pitlint.sql.references import cte_of, dotted, rename

CARRIER = "pitlint_sample_time"
_SAME_TIME = (exp.Alias, exp.Paren, exp.Cast, exp.Min, exp.Max)


class Tracer:
    def __init__(self, statements: Sequence[str], dialect: str, samples: str):
        self._statements = statements
        self._dialect = dialect
        self._samples = samples
        self._edited: set[int] = set()
        self.regrouped = False
        """Whether an edit could split the groups of an aggregate or a DISTINCT."""

    @cached_property
    def _trees(self) -> list[exp.Expr | None]:
        return [_parsed(statement, self._dialect) for statement in self._statements]

    def statements(self) -> list[str]:
        """With the edits made so far."""
        if not self._edited:
            return list(self._statements)
        return [
            tree.sql(self._dialect) if tree and id(tree) in self._edited else text
            for tree, text in zip(self._trees, self._statements, strict=True)
        ]

    @cached_property
    def _definition(self) -> exp.Expr | None:
        """The CTE or statement that makes the samples."""
        makers = [
            node
            for tree in self._trees
            if tree
            for node in tree.find_all(exp.CTE, exp.Create)
            if same_table(_name_of(node), self._samples) and _query_of(node)
        ]
        return makers[-1] if makers else None

    @property
    def _body(self) -> exp.Query | None:
        return _query_of(self._definition) if self._definition else None

    def samples_query(self) -> str | None:
        """A final query that gives the samples, in place of the script's own."""
        if isinstance(self._definition, exp.CTE) and self._definition.parent:
            query = exp.select("*").from_(exp.Table(this=self._definition.args["alias"].this.copy()))
            query.set("with_", self._definition.parent.copy())
            return query.sql(self._dialect)
        table = self._definition and self._definition.this.find(exp.Table)
        return f"SELECT * FROM {table.sql(self._dialect)}" if table else None

    def origins(self, column: str, has_column: Callable[[str, str], bool]) -> list[tuple[exp.Table, str]]:
        """The references to inputs from which the defined samples take a column, and its name there."""
        return list(self._origins(self._body, column, has_column)) if self._body else []

    def references(self, identity: str | None) -> list[exp.Table]:
        """Where an input that holds the samples is read for them, rather than for its other rows."""
        tables = [table for tree in self._trees if tree for table in tree.find_all(exp.Table)]
        return [table for table in tables if self._is_input_of_samples(table) and _leads(table, identity)]

    def redirect(self, references: Sequence[exp.Table], view: str) -> None:
        for table in references:
            rename(table, view)
            self._edit(table)

    def replace_columns(self, columns: Sequence[str], markers: dict[str, str]) -> None:
        """Have the defined samples give a marker, to be filled in later, for some of their columns."""
        if query := self._body:
            values = {
                name: exp.column(markers.get(name, name), quoted=name not in markers) for name in columns
            }
            wrapper = exp.select(*(value.as_(name, quoted=True) for name, value in values.items()))
            query.replace(wrapper)
            wrapper.from_(query.subquery("pitlint_defined", copy=False), copy=False)
            self._edit(wrapper)

    def carry(self, time: str) -> str | None:
        """The output column that holds each row's sample time, added if there is none."""
        final = self._trees[-1]
        query = final and (_query_of(final) or final)
        return self._carry(query, time, may_add=True) if query else None

    def _carry(self, query: exp.Expr, time: str, *, may_add: bool) -> str | None:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            left, right = (self._carry(arm, time, may_add=may_add) for arm in (query.left, query.right))
            return left if right else None
        if not isinstance(query, exp.Select):
            return None
        # What is outer-joined holds other samples, if any. Among the rest, one that has the time comes first.
        sources = sorted(_sources(query), key=_is_optional)
        attempts = [(source, False) for source in sources if not _is_optional(source)]
        for source, may_add_inside in attempts + [(source, may_add) for source in sources]:
            inner = self._inside(source)
            name = (
                time
                if self._is_samples(source)
                else inner and self._carry(inner, time, may_add=may_add_inside)
            )
            if name:
                return _selected(query, source, name) or (self._add(query, source, name) if may_add else None)
        return None

    def _add(self, query: exp.Select, source: exp.Expr, name: str) -> str:
        group = query.args.get("group")
        column = exp.Column(this=exp.to_identifier(name, quoted=name != CARRIER), table=_label_of(source))
        query.append("expressions", exp.alias_(column, CARRIER))
        if group and not group.args.get("all"):
            group.append("expressions", column.copy())
        self.regrouped |= bool(group or query.args.get("distinct") or query.find(exp.AggFunc))
        self._edit(query)
        return CARRIER

    def _origins(
        self, query: exp.Expr, column: str, has_column: Callable[[str, str], bool]
    ) -> Iterator[tuple[exp.Table, str]]:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            yield from self._origins(query.left, column, has_column)
            yield from self._origins(query.right, column, has_column)
        if not isinstance(query, exp.Select):
            return
        named = (item for item in query.selects if item.alias_or_name.lower() == column.lower())
        value = next(named, exp.column(column) if query.is_star else None)
        while isinstance(value, _SAME_TIME):
            value = value.this
        if not isinstance(value, exp.Column):
            return
        for source in (source for source in _sources(query) if _may_be_of(value, source)):
            if inner := self._inside(source):
                yield from self._origins(inner, value.name, has_column)
            elif isinstance(source, exp.Table) and has_column(dotted(source), value.name):
                yield source, value.name
                return

    def _maker(self, table: exp.Table) -> exp.Expr | None:
        if cte := cte_of(table):
            return cte
        position = next(index for index, tree in enumerate(self._trees) if tree is table.root())
        earlier = (tree for tree in reversed(self._trees[:position]) if isinstance(tree, exp.Create))
        return next((tree for tree in earlier if same_table(_name_of(tree), dotted(table))), None)

    def _inside(self, source: exp.Expr) -> exp.Expr | None:
        """The query behind a source, unless it is an input, or has its columns renamed."""
        maker = self._maker(source) if isinstance(source, exp.Table) else None
        if source.alias_column_names or (maker and (maker.alias_column_names or _is_recursive(maker))):
            return None
        return _query_of(maker) if maker else source.this if isinstance(source, exp.Subquery) else None

    def _is_samples(self, source: exp.Expr) -> bool:
        return (
            isinstance(source, exp.Table) and bool(source.name) and same_table(dotted(source), self._samples)
        )

    def _is_input_of_samples(self, table: exp.Table) -> bool:
        return self._is_samples(table) and not self._maker(table)

    def _edit(self, node: exp.Expr) -> None:
        self._edited.add(id(node.root()))


def constants(statements: Sequence[str], dialect: str, name: str) -> list[str]:
    """Queries for the values that a script selects under a name, without reading anything."""
    trees = filter(None, (_parsed(statement, dialect) for statement in statements))
    aliases = [alias for tree in trees for alias in tree.find_all(exp.Alias)]
    named = (alias for alias in aliases if alias.alias.lower() == name.rpartition(".")[2].lower())
    return [f"SELECT {alias.sql(dialect)}" for alias in named if not alias.find(exp.Column, exp.Table)]


def _parsed(statement: str, dialect: str) -> exp.Expr | None:
    with suppress(sqlglot.errors.SqlglotError, RecursionError):
        return sqlglot.parse_one(statement, read=dialect)
    return None


def _sources(query: exp.Select) -> list[exp.Expr]:
    return [clause.this for clause in (query.args.get("from_"), *(query.args.get("joins") or ())) if clause]


def _is_optional(source: exp.Expr) -> bool:
    join = source.parent
    return isinstance(join, exp.Join) and (join.side == "LEFT" or join.kind in ("SEMI", "ANTI"))


def _may_be_of(column: exp.Expr, source: exp.Expr) -> bool:
    return column.text("table").lower() in ("", source.alias_or_name.lower())


def _selected(query: exp.Select, source: exp.Expr, name: str) -> str | None:
    """The name under which a query already gives a source's column."""
    for item in query.selects:
        column = item.unalias()
        if not isinstance(column, exp.Column | exp.Star) or not _may_be_of(column, source):
            continue
        if star := column.find(exp.Star):
            # Unless it comes first, another source's column may have taken the name.
            comes_first = item.index == 0 and (column is not star or source is _sources(query)[0])
            if name == CARRIER or (comes_first and not any(star.args.values())):
                return name
        elif column.name.lower() == name.lower() and query.named_selects.count(item.alias_or_name) == 1:
            return item.alias_or_name
    return None


def _label_of(source: exp.Expr) -> exp.Expr | None:
    named = source.args.get("alias") or (source if isinstance(source, exp.Table) else None)
    return named.this.copy() if named and named.this else None


def _name_of(maker: exp.Expr) -> str:
    table = None if isinstance(maker, exp.CTE) else maker.this.find(exp.Table)
    return dotted(table) if table else maker.alias


def _query_of(maker: exp.Expr) -> exp.Query | None:
    query = (
        maker.this
        if isinstance(maker, exp.CTE)
        else maker.expression
        if isinstance(maker, exp.Create | exp.Insert)
        else None
    )
    return query if isinstance(query, exp.Query) else None


def _is_recursive(maker: exp.Expr) -> bool:
    return any(cte_of(table) is maker for table in maker.find_all(exp.Table))


def _leads(table: exp.Table, identity: str | None) -> bool:
    """Whether a query's rows start from this reference, or reach it by the sample's own id."""
    clause = table.parent
    if isinstance(clause, exp.Join):
        pairs = [[side.name for side in equal.iter_expressions()] for equal in clause.find_all(exp.EQ)]
        pairs += [[column.name] * 2 for column in clause.args.get("using") or ()]
        by_id = any(identity and {name.lower() for name in pair} == {identity.lower()} for pair in pairs)
        return by_id or clause.side == "RIGHT"
    holder = table.parent_select and table.parent_select.parent
    while isinstance(holder, exp.Subquery | exp.SetOperation):
        holder = holder.parent
    return isinstance(clause, exp.From) and isinstance(
        holder, exp.CTE | exp.From | exp.Join | exp.Create | exp.Insert | None
    )
