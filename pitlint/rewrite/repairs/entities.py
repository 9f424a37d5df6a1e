"""A query for one entity, `... WHERE user_id = ?`, as a query for every sample.

- SELECT COUNT(*) AS n FROM orders WHERE user_id = ? AND dt < now()
+ SELECT s.*, f.n
+ FROM samples AS s
+ LEFT JOIN LATERAL (
+     SELECT COUNT(*) AS n FROM orders WHERE user_id = s.user_id AND dt < s.event_time
+ ) AS f ON TRUE
"""

from sqlglot import exp

from pitlint import names
from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.editing.edits import applied
from pitlint.sql.functions import aggregate_name
from pitlint.sql.script import Span
from pitlint.sql.structure import aggregates

_PARAMETERS = (exp.Placeholder, exp.Parameter)


def for_every_sample(draft: Draft) -> str | None:
    """The text with its query run for each sample, still on the same rows; None if it is no such query."""
    analysis, script = draft.analysis, draft.script
    samples, query = analysis.config.samples, script.statements[0] if script.statements else None
    is_wanted = samples.table and samples.time and not samples.cutoff and not analysis.reads_samples
    if not is_wanted or len(script.statements) > 1 or script.embedded or not isinstance(query, exp.Select):
        return None
    keys = _entity_keys(query, samples.keys)
    if not keys or any(shown.is_star for shown in query.expressions):
        return None
    sample = draft.unused_name("s")
    for parameter, key in keys:
        draft.replace(parameter, f"{sample}.{draft.name(key)}")
    table = draft.style.aliased(samples.table or "", sample)
    features = [shown for shown in query.expressions if shown.alias_or_name not in {key for _, key in keys}]
    write = _lateral if draft.queries.lateral else _subqueries
    span = script.span(query)
    draft.edit(span, write(draft, query, features, sample, table), is_copy=True)
    return applied(script.text, draft.edits)


def _entity_keys(query: exp.Select, declared: tuple[str, ...]) -> list[tuple[exp.Expr, str]]:
    """The parameters that pick the entity, each with the sample column that takes its place."""
    pairs: list[tuple[exp.Expr, str]] = [
        (value, column.name)
        for equality in query.find_all(exp.EQ)
        for column, value in ((equality.this, equality.expression), (equality.expression, equality.this))
        if isinstance(column, exp.Column) and isinstance(value, _PARAMETERS)
    ]
    by_name = [pair for pair in pairs if pair[1].lower() in map(str.lower, declared)]
    ids = [pair for pair in pairs if names.is_id(pair[1])]
    is_renamed = len(declared) == len({name for _, name in ids}) == 1
    return by_name or ([(value, declared[0]) for value, _ in ids] if is_renamed else ids)


def _name(draft: Draft, shown: exp.Expr, taken: list[str]) -> str:
    if isinstance(shown, exp.Alias | exp.Column):
        return draft.name(shown.alias_or_name)
    table, column, calls = shown.root().find(exp.Table), shown.find(exp.Column), aggregates(shown)
    words = (table and table.name, column and column.name, aggregate_name(calls[0]) if calls else "value")
    name = "_".join(word for word in words if word)
    return draft.name(name if name not in taken else f"{name}_{len(taken) + 1}")


def _lateral(draft: Draft, query: exp.Select, features: list[exp.Expr], sample: str, table: str) -> str:
    style, alias = draft.style, draft.unused_name("f")
    shown_names: list[str] = []
    for shown in features:
        shown_names.append(_name(draft, shown, shown_names))
        if not isinstance(shown, exp.Alias | exp.Column):
            draft.insert(draft.script.span(shown).end, f" AS {shown_names[-1]}")
    inner = _indented(draft, draft.take(draft.script.span(query), with_end=True))
    join, on = ("OUTER APPLY", "") if draft.queries.lateral == "APPLY" else ("LEFT JOIN LATERAL", " ON TRUE")
    listed = ", ".join(f"{alias}.{name}" for name in shown_names)
    head = [f"SELECT {sample}.*, {listed}", f"FROM {table}", f"{join} ("]
    return style.newline.join([*map(style.cased, head), inner, style.cased(style.aliased(")", alias) + on)])


def _subqueries(draft: Draft, query: exp.Select, features: list[exp.Expr], sample: str, table: str) -> str:
    """Without LATERAL, each column is a subquery of its own."""
    style, script = draft.style, draft.script
    start, end = script.span(query)
    first, last = script.span(query.expressions[0]).start, script.span(query.expressions[-1]).end
    before, after = draft.take(Span(start, first)), draft.take(Span(last, end))
    columns: dict[str, str] = {}
    for shown in features:
        columns[_name(draft, shown, list(columns))] = (
            before + draft.take(script.span(shown.unalias())) + after
        )
    draft.take(Span(start, end))
    listed = [_indented(draft, f"({sql}) {style.cased('AS')} {name}") for name, sql in columns.items()]
    select = f",{style.newline}".join([style.cased(f"SELECT {sample}.*"), *listed])
    return select + style.newline + style.cased(f"FROM {table}")


def _indented(draft: Draft, sql: str) -> str:
    """A line break inside a string is part of its value, and stays as it is."""
    style = draft.style
    has_long_string = any(
        "\n" in literal.name for literal in draft.script.statements[0].find_all(exp.Literal)
    )
    return style.step + (sql if has_long_string else sql.replace(style.newline, style.newline + style.step))
