"""Putting a condition on one item of a FROM clause, without losing a sample."""

from sqlglot import exp

from pitlint.rewrite.carrying import hide
from pitlint.rewrite.draft import Draft
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.outline import Item, Outline
from pitlint.rewrite.syntax import aggregates, conjuncts, is_grouped, is_total, select_of, using_names
from pitlint.sql.script import Span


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
    hide(draft, select, split, bare_only=True)


def must_keep_samples(outline: Outline, select: exp.Select) -> bool:
    """Whether a sample that has no row here has none in the output."""
    return outline.is_output(select) or any(
        not reader.is_padded and must_keep_samples(outline, reader.select)
        for reader in outline.readers(select)
    )


def keep_samples(draft: Draft, item: Item, sample: Item, witness: str | None) -> bool:
    """Make an item optional, since a sample may have no past. Returns whether that took any edits.

    `witness` is a column that is set in each of its rows.
    """
    outline, select, join = draft.outline, item.select, item.join
    if sample.select is not select or not must_keep_samples(outline, select) or sample.is_padded:
        return False
    if isinstance(item.node, exp.Lateral) or (join and join.kind in ("SEMI", "ANTI")):
        return False
    if sample.position > item.position:
        return _swap_sides(draft, item, sample)
    assert join is not None
    moved = [part for part in conjuncts(select.args.get("where")) if _picks_rows(outline, part, item)]
    if join.side and not moved:
        return False
    if moved and join.args.get("using"):
        spell_out_using(draft, item, [])
        return True
    for later in outline.items(select)[item.position + 1 :]:
        if later.join and not later.is_padded and outline.mentions(later.join, item):
            _follow(draft, later)
    set_join(draft, join, None if join.side else "LEFT JOIN", take_from_where(draft, select, moved))
    count_matches(draft, item, witness)
    return True


def _follow(draft: Draft, item: Item) -> None:
    """A lookup on an optional row has to be optional too, which is the same only if it filters nothing."""
    assert item.join is not None
    where = item.select.args.get("where")
    is_lookup = all(
        isinstance(part, exp.EQ) and all(isinstance(side, exp.Column) for side in part.iter_expressions())
        for part in conjuncts(item.join.args.get("on"))
    )
    if not is_lookup or (where and draft.outline.mentions(where, item)):
        raise NoFixError(
            f"The inner join of `{item.name}` would drop the samples that have no past. "
            "Join the two tables in a CTE, and LEFT JOIN that."
        )
    set_join(draft, item.join, "LEFT JOIN", [])


def _swap_sides(draft: Draft, item: Item, sample: Item) -> bool:
    """`events JOIN samples` as `samples JOIN events`."""
    if item.is_padded:
        return False
    has_star = any(isinstance(shown, exp.Star) for shown in item.select.expressions)
    if (item.position, sample.position) != (0, 1) or has_star:
        raise NoFixError("A bound here would drop the samples that have no past. Start FROM at the samples.")
    for one, other in ((item, sample), (sample, item)):
        draft.edit(draft.script.span(one.node), draft.script.written(other.node), is_copy=True)
    return True


def _picks_rows(outline: Outline, condition: exp.Expr, item: Item) -> bool:
    """Whether a WHERE condition chooses among an item's rows, as opposed to among the samples."""
    owners = [outline.owners(column) for column in condition.find_all(exp.Column)]
    here = [found for found in owners if found and found[0].select is item.select]
    if not any(item in found for found in here) or any(found[0].position > item.position for found in here):
        return False
    if isinstance(condition, exp.Is) and item.is_padded and not _closes_version(outline, condition):
        return False
    if len({found[-1] for found in here}) > 1 or outline.body(item) is None or is_grouped(item.select):
        return True
    return isinstance(condition, exp.EQ) and condition.expression == exp.Literal.number(1)


def _closes_version(outline: Outline, condition: exp.Expr) -> bool:
    closers = {(table.valid_to or "").lower() for table in outline.analysis.config.tables.values()}
    return condition.this.name.lower() in closers - {""}


def take_from_where(draft: Draft, select: exp.Select, taken: list[exp.Expr]) -> list[str]:
    """Remove conditions from WHERE, and return their text. Comments between them stay."""
    script, parts = draft.script, conjuncts(select.args.get("where"))
    texts = [draft.take(script.span(part)) for part in taken]
    gone = [any(part is one for one in taken) for part in parts]
    for at, part in enumerate(parts):
        start, end = script.span(part)
        keyword = draft.word_before(start)
        if gone[at]:
            is_needed = at == 0 and not all(gone)
            _remove(draft, keyword.end if is_needed else keyword.start, end)
        elif at and all(gone[:at]):
            _remove(draft, *keyword)
    return [
        f"({text})" if isinstance(part, exp.Or) else text for part, text in zip(taken, texts, strict=True)
    ]


def _remove(draft: Draft, start: int, end: int) -> None:
    """Remove text with the white space before it, unless that ends a comment."""
    before = draft.script.text[:start].rstrip()
    last_line = before[draft.style.line_start(len(before)) :]
    span = Span(start if "--" in last_line else len(before), end)
    draft.take(span)
    draft.edit(span, "")


def count_matches(draft: Draft, item: Item, witness: str | None) -> None:
    """`COUNT(*)` would count the empty row that an outer join gives a sample with no match."""
    for call in aggregates(item.select):
        counts_rows = isinstance(call, exp.Count) and not call.this.find(exp.Column)
        if counts_rows or (isinstance(call, exp.Sum) and call.this.is_number):
            if witness is None:
                raise NoFixError(f"`{draft.script.written(call)}` would count samples that have no past.")
            column = draft.column(item, witness)
            if counts_rows:
                draft.replace(call.this, column)
                draft.spare_division(call)
            else:
                draft.wrap(call.this, f"CASE WHEN {column} IS NOT NULL THEN ", " END")


def keep_lateral(draft: Draft, item: Item | None) -> bool:
    """Make a lateral lookup optional. One that only aggregates always has its row."""
    body = draft.outline.body(item) if item else None
    if item is None or item.join is None or item.is_padded or not isinstance(body, exp.Select):
        return False
    applies = item.node.args.get("cross_apply")
    if is_total(body) or applies is False or not must_keep_samples(draft.outline, item.select):
        return False
    if applies:
        start = draft.script.span(item.node).start
        draft.edit(Span(start, start + len("CROSS")), "OUTER")
    else:
        set_join(draft, item.join, "LEFT JOIN", [] if item.join.args.get("on") else ["TRUE"])
    return True


def drop_condition(draft: Draft, condition: exp.Expr) -> None:
    start, end = draft.script.span(condition)
    keyword = draft.word_before(start)
    if draft.text(keyword).upper() == "AND":
        _remove(draft, keyword.start, end)
    else:
        draft.replace(condition, "1 = 1")
