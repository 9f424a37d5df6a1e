"""Putting a condition on one item of a FROM clause.

  SELECT s.sample_id, COUNT(dt) FROM samples s
- LEFT JOIN orders o USING (user_id)
+ LEFT JOIN orders o ON o.user_id = s.user_id AND o.dt <= s.event_time
  GROUP BY 1
"""

from sqlglot import exp

from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.rewrite.editing.stars import exclude_from_stars
from pitlint.rewrite.query.outline import Item
from pitlint.sql.script import Span
from pitlint.sql.structure import conjuncts, select_of, using_names


def restrict(draft: Draft, item: Item, sql: str, sample: Item | None) -> None:
    """Keep only an item's rows for which `sql`, which names `sample`, holds."""
    is_later = sample is not None and sample.select is item.select and sample.position > item.position
    second = sample if sample and is_later else item
    join, where = second.join, item.select.args.get("where")
    if join is None or (join.side == "LEFT" and is_later):
        draft.add_where(item.select, sql)
    elif join.side == "FULL" or join.method == "NATURAL":
        raise NoFixError(f"A {join.method or join.side} JOIN can't take a bound.")
    elif on := join.args.get("on"):
        draft.add_condition(on, sql)
    elif join.args.get("using") and (join.side or join.kind in ("SEMI", "ANTI")):
        spell_out_using(draft, second, [sql])
    elif join.kind == "CROSS" and not (where and draft.outline.mentions(where, item)):
        set_join(draft, join, "JOIN", [sql])
    else:
        draft.add_where(item.select, sql)


def set_join(draft: Draft, join: exp.Join, words: str | None, conditions: list[str]) -> None:
    """Change the kind of an inner join, and add to its ON."""
    script, style = draft.script, draft.style
    table = script.span(join.this)
    last = draft.word_before(table.start)
    if words and draft.text(last) == ",":
        first = draft.clause(select_of(join), "FROM").start
        gap = style.gap_before(first) if draft.style.may_break(select_of(join)) else " "
        is_inline = not style.opens_line(table.start) and not script.text[last.end : table.start].strip()
        draft.edit(Span(last.start, table.start) if is_inline else last, "")
        draft.insert(table.start, f"{gap if is_inline else ''}{words} ")
    elif words:
        kind = draft.word_before(last.start)
        draft.edit(Span(kind.start if join.kind in ("INNER", "CROSS") else last.start, last.end), words)
    if on := join.args.get("on"):
        if conditions:
            draft.add_condition(on, " AND ".join(conditions))
    elif not join.args.get("using"):
        draft.insert(table.end, f" ON {' AND '.join(conditions) or '1 = 1'}")


def spell_out_using(draft: Draft, item: Item, conditions: list[str]) -> None:
    """USING as ON. Later joins on the same names have to follow, as those names now occur twice."""
    outline, select = draft.outline, item.select
    split: dict[Item, list[str]] = {}
    for later in outline.items(select)[item.position :]:
        names = using_names(later.join)
        if later is item or any(name in earlier for name in names for earlier in split.values()):
            split[later] = names
    for later, names in split.items():
        assert later.join is not None
        pairs = []
        for name in names:
            owner = outline.candidates(select, name)[0]
            pairs.append(f"{draft.column(later, name)} = {draft.column(owner, name)}")
            draft.qualify(select, name, owner)
        bracket = draft.word_before(draft.script.span(later.join.args["using"][0]).start)
        span = Span(draft.word_before(bracket.start).start, draft.script.span(later.join).end)
        draft.edit(span, f"ON {' AND '.join(pairs + conditions * (later is item))}")
    exclude_from_stars(draft, select, split, bare_only=True)


def take_conditions(draft: Draft, taken: list[exp.Expr]) -> list[str]:
    """Remove conjuncts from their WHERE or ON, and return their text. Comments between them stay."""
    script = draft.script
    texts = [draft.take(script.span(part)) for part in taken]
    wholes = {id(whole): whole for whole in map(_whole_condition, taken)}
    for whole in wholes.values():
        parts = conjuncts(whole)
        gone = [any(part is one for one in taken) for part in parts]
        if all(gone) and not isinstance(whole.parent, exp.Where):
            draft.replace(whole, "1 = 1")
            continue
        for at, part in enumerate(parts):
            start, end = script.span(part)
            keyword = draft.word_before(start)
            if gone[at]:
                _remove(draft, keyword.end if at == 0 and not all(gone) else keyword.start, end)
            elif at and all(gone[:at]):
                _remove(draft, *keyword)
    return [
        f"({text})" if isinstance(part, exp.Or) else text for part, text in zip(taken, texts, strict=True)
    ]


def _whole_condition(part: exp.Expr) -> exp.Expr:
    return _whole_condition(part.parent) if isinstance(part.parent, exp.And) else part


def _remove(draft: Draft, start: int, end: int) -> None:
    """Remove text with the white space before it, unless that ends a comment."""
    before = draft.script.text[:start].rstrip()
    last_line = before[draft.style.line_start(len(before)) :]
    span = Span(start if "--" in last_line else len(before), end)
    draft.take(span)
    draft.edit(span, "")
