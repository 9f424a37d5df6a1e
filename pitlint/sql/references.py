"""What a table's name in a query refers to."""

from sqlglot import exp


def dotted(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts).lower()


def rename(table: exp.Table, name: str) -> None:
    """Have a reference read another table, under the name by which its columns know it."""
    if not table.alias:
        table.set("alias", exp.TableAlias(this=table.this))
    table.set("this", exp.to_identifier(name))
    table.set("db", None)
    table.set("catalog", None)


def cte_of(table: exp.Table) -> exp.CTE | None:
    """The CTE that a reference means, if any."""
    node: exp.Expr = table
    while node.parent and not table.db:
        clause = node.parent if isinstance(node.parent, exp.With) else node.parent.args.get("with_")
        if isinstance(clause, exp.With) and clause is not node:
            visible: list[exp.CTE] = (
                clause.expressions[: node.index]
                if clause is node.parent and not clause.recursive
                else clause.expressions
            )
            if cte := next((cte for cte in visible if cte.alias.lower() == table.name.lower()), None):
                return cte
        node = node.parent
    return None
