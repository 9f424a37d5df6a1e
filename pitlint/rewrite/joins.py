"""Putting a condition on one item of a FROM clause, without losing a sample."""

import re

from sqlglot import exp

from pitlint.rewrite.carrying import hide
from pitlint.rewrite.draft import Draft
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.outline import Item, Outline
from pitlint.rewrite.syntax import aggregates, conjuncts, is_grouped, using_names
from pitlint.sql.script import Span

_JOIN_WORDS = re.compile(r"(?i),\s*|(?:(?:inner|cross)\s+)?join\s*")


def restrict(draft: Draft, item: Item, sql: str, sample: Item | None) -> None:
    """Keep only an item's rows for which `sql`, which names `sample`, holds."""
    join = _meeting(item, sample)
    if join is None or (join.side == "LEFT" and join is not item.join):
        draft.add_where(item.select, sql)
    elif join.side == "FULL" or join.method == "NATURAL":
        raise NoFixError(f"A {join.method or join.side} JOIN can't take a bound.")
    elif on := join.args.get("on"):
        draft.add_condition(on, sql)
    elif join.args.get("using") and join.side:
        spell_out_using(draft, draft.outline.items(item.select)[(join.index or 0) + 1], [sql])
    elif join.kind == "CROSS" and not draft.outline.mentions(join.parent.args.get("where") or join, item):  # type: ignore[union-attr]
        set_join(draft, join, "JOIN", [sql])
    else:
        draft.add_where(item.select, sql)


def _meeting(item: Item, sample: Item | None) -> exp.Join | None:
    """The first join that sees both."""
    is_later = sample is not None and sample.select is item.select and sample.position > item.position
    return sample.join if sample and is_later else item.join


def set_join(draft: Draft, join: exp.Join, words: str | None, conditions: list[str]) -> None:
    """Change the kind of an inner join, and add to its ON."""
    script, style = draft.script, draft.style
    start, end = script.span(join)
    old = _JOIN_WORDS.match(script.text, start)
    if words and old:
        first = draft.clause(join.parent, "FROM").start  # type: ignore[arg-type]
        gap = style.gap_before(first) if old[0].startswith(",") and not style.opens_line(start) else ""
        draft.edit(Span(*old.span()), f"{gap}{words} ")
    elif words:
        draft.insert(script.span(join).start + len(join.method) + bool(join.method), "LEFT ")
    if not (on := join.args.get("on")):
        if not join.args.get("using"):
            draft.insert(end, f" ON {' AND '.join(conditions) or '1 = 1'}")
    elif conditions:
        draft.add_condition(on, " AND ".join(conditions))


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
    gone = [any(part is one for one in taken) for part in parts]
    for at, part in enumerate(parts):
        start, end = script.span(part)
        keyword = draft.word_before(start)
        if gone[at]:
            is_needed = at == 0 and not all(gone)
            _remove(draft, keyword.end if is_needed else keyword.start, end)
        elif at and all(gone[:at]):
            _remove(draft, *keyword)
    return [f"({script.written(p)})" if isinstance(p, exp.Or) else script.written(p) for p in taken]


def _remove(draft: Draft, start: int, end: int) -> None:
    """Remove text with the white space before it, unless that ends a comment."""
    before = draft.script.text[:start].rstrip()
    last_line = before[draft.style.line_start(len(before)) :]
    draft.edit(Span(start if "--" in last_line else len(before), end), "")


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
            else:
                draft.wrap(call.this, f"CASE WHEN {column} IS NOT NULL THEN ", " END")


def keep_lateral(draft: Draft, item: Item | None) -> bool:
    """Make a lateral lookup optional. One that only aggregates always has its row."""
    body = draft.outline.body(item) if item else None
    if item is None or item.join is None or item.is_padded or not isinstance(body, exp.Select):
        return False
    is_total = is_grouped(body) and not body.args.get("group")
    applies = item.node.args.get("cross_apply")
    if is_total or applies is False or not must_keep_samples(draft.outline, item.select):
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
    if draft.script.text[keyword.start : keyword.end].upper() == "AND":
        _remove(draft, keyword.start, end)
    else:
        draft.replace(condition, "1 = 1")
