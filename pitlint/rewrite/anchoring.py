"""Computing a query once for each sample time, so that its rows can be bounded by that time.

The distinct sample times are joined in, every grouping on the way to the samples is split by them, and the
result is joined back on them. The values stay the same until a later step adds the bound.
"""

from sqlglot import exp

from pitlint.rewrite import joins, samples, sharing
from pitlint.rewrite.carrying import add_output, shield
from pitlint.rewrite.draft import Draft
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.outline import Item, Outline
from pitlint.rewrite.routes import Hop, Route
from pitlint.rewrite.samples import ItemColumn
from pitlint.rewrite.syntax import (
    aggregates,
    arms,
    conjuncts,
    enclosing,
    group_keys,
    holder,
    is_grouped,
    is_star_of,
    joins_of,
    using_names,
    windows,
)
from pitlint.sql.script import Span

Keys = dict[str, ItemColumn]
"""For columns of the sample table, the column of a query's FROM clause that is matched with it in the end."""


def anchor(draft: Draft, route: Route) -> None:
    """Draft the next step toward having the sample time in the first query of a route."""
    outline = draft.outline
    while len(route) > 1 and enclosing(route[0].select) is route[1].select:
        route = route[1:]
    meets = (at for at, hop in enumerate(route) if at and _sample_at(outline, hop))
    end = next(meets, None)
    if end is None:
        raise NoFixError("These rows never meet a sample's time on their way to the output.")
    if any(hop.item is None for hop in route[1 : end + 1]):
        anchor(draft, route[next(at for at, hop in enumerate(route) if at and hop.item is None) :])
        return
    way, last = route[: end + 1], route[end]
    sample = _sample_at(outline, last)
    assert sample is not None and last.item is not None
    if sharing.unshare(draft, way) or sharing.bring_samples_forward(draft, way[0].select):
        return
    if not _has_every_time(outline, way) and joins.keep_samples(
        draft, last.item, sample, _witness(draft, last)
    ):
        return
    _Anchoring(draft, way, sample).run()


def _sample_at(outline: Outline, hop: Hop) -> Item | None:
    found = samples.visible_sample(outline, hop.select, hop.item)
    return None if found is None or (found.is_padded and found.select is hop.select) else found


def _is_total(select: exp.Select) -> bool:
    return is_grouped(select) and not select.args.get("group")


def _has_every_time(outline: Outline, way: Route) -> bool:
    top = way[-2].select
    return _is_total(top) and len(way) == 2 and len(outline.items(top)) == 1


def _witness(draft: Draft, hop: Hop) -> str | None:
    columns = draft.outline.columns(hop.item) if hop.item else []
    return next((name for name in columns if name not in ("", "*")), None)


class _Anchoring:
    def __init__(self, draft: Draft, way: Route, sample: Item) -> None:
        self._draft, self._outline = draft, draft.outline
        self._way, self._sample = way, sample
        self._time = samples.time_column(draft, sample)
        is_taken = any(self._is_taken(hop.select) for hop in way[:-1])
        self._name = draft.unused_name("as_of") if is_taken else self._time

    def _is_taken(self, select: exp.Select) -> bool:
        return self._time.lower() in self._outline.outputs(select)

    def run(self) -> None:
        keys = self._keys()
        for at, (select, item) in enumerate(self._way[:-1]):
            if at and item and not item.is_padded:
                self._pass_on(item)
            else:
                self._add_times(select, keys[at], item if at else None)
            for arm in arms(holder(select)):
                if arm is not select:
                    self._add_times(arm, {}, None)
        self._join_back()

    def _keys(self) -> list[Keys]:
        """For each query on the way, the keys by which it can skip the times of other entities."""
        outline, reader = self._outline, self._way[-1].item
        assert reader is not None
        wanted = {
            key: column.name
            for column in self._named_columns(reader)
            for owner, name in samples.equal_columns(outline, reader, column.name)
            if owner is self._sample and (key := samples.sample_column(outline, owner, name))
        }
        found: list[Keys] = []
        for at in reversed(range(len(self._way) - 1)):
            select, item = self._way[at]
            sources = {key: samples.source_of(outline, select, name) for key, name in wanted.items()}
            keys = {key: one for key, one in sources.items() if one and self._splits(select, one)}
            found.append(keys)
            onward = ((key, option) for key, one in keys.items() for option in self._with_equals(one, item))
            wanted = {key: name for key, (owner, name) in onward if owner is item}
        return found[::-1]

    def _named_columns(self, item: Item) -> list[exp.Expr]:
        using = item.join.args.get("using") or [] if item.join else []
        return [*using, *(c for c in item.select.find_all(exp.Column) if item in self._outline.owners(c))]

    def _with_equals(self, column: ItemColumn, item: Item | None) -> list[ItemColumn]:
        names = [named.name for named in self._named_columns(item)] if item else []
        equal = [(item, n) for n in names if item and column in samples.equal_columns(self._outline, item, n)]
        return [*equal, column]

    def _splits(self, select: exp.Select, column: ItemColumn) -> bool:
        """Whether rows that differ in a column never meet in a SELECT."""
        lists = [window.args.get("partition_by") or [] for window in windows(select) if _is_spelled(window)]
        lists += [group_keys(select)] if is_grouped(select) else []
        lists += [keys] if (keys := _distinct_on(select)) else []
        return all(any(self._outline.is_column(key, *column) for key in keys) for keys in lists)

    def _add_times(self, select: exp.Select, keys: Keys, dependent: Item | None) -> None:
        """Start a query's FROM clause with the distinct sample times."""
        draft, outline, style = self._draft, self._outline, self._draft.style
        items = outline.items(select)
        if not items or any(join.side in ("RIGHT", "FULL") for join in joins_of(select)):
            raise NoFixError("A query with a RIGHT or FULL JOIN can't be computed for each sample time.")
        table, time = sharing.sample_table(draft), draft.analysis.anchor.time or ""
        alias = draft.unused_name("s", select)
        keys = {key: column for key, column in keys.items() if column[0] is items[0]}
        names = {column: self._spine_name(select, column) for column in (*keys, time)}
        listed = ", ".join(_selected(draft, draft.name(old), old, new) for old, new in names.items())
        spine = style.aliased(f"(SELECT DISTINCT {listed} FROM {_table_text(draft, table)})", alias)
        on = [f"{draft.column(*column)} = {alias}.{draft.name(names[key])}" for key, column in keys.items()]
        words = "JOIN" if on else "CROSS JOIN"
        if _is_total(select) and len(items) == 1:
            words, on = "LEFT JOIN", self._optional(items[0])
        elif _is_total(select) and any(isinstance(call, exp.Count) for call in aggregates(select)):
            raise NoFixError(
                "A count over several joined tables would be NULL, not 0, where there is no past."
            )
        for shown in select.expressions:
            if isinstance(shown, exp.Star):
                self._name_star(shown, items)
        start, end = draft.script.span(items[0].node)
        gap = style.gap_before(start if style.opens_line(start) else draft.clause(select, "FROM").start)
        draft.insert(start, f"{spine}{gap if style.may_break(select) else ' '}{words} ")
        if on:
            draft.insert(end, f" ON {' AND '.join(on)}")
        sql = f"{alias}.{draft.name(names[time])}"
        if dependent:
            self._match(dependent, sql, names[time], None)
        self._split_by(select, sql, _selected(draft, sql, names[time], self._name))

    def _spine_name(self, select: exp.Select, name: str) -> str:
        """A column of the times keeps its name, unless that leaves a bare mention with no sure owner."""
        items = self._outline.items(select)
        if len(items) == 1:
            self._draft.qualify(select, name, items[0])
            return name
        is_merged = any(name.lower() in using_names(item.join) for item in items)
        is_bare = is_merged or self._outline.bare_uses(select, name)
        return self._draft.unused_name(f"sample_{name}", select) if is_bare else name

    def _optional(self, item: Item) -> list[str]:
        """A total has a row even where nothing is counted, so its filter belongs in an outer join."""
        draft = self._draft
        joins.count_matches(draft, item, _witness(draft, Hop(item.select, item)))
        parts = conjuncts(item.select.args.get("where"))
        spans = [draft.script.span(part) for part in parts]
        inside = [edit for edit in draft.edits if any(a <= edit.start <= b for a, b in spans)]
        if inside:
            raise NoFixError(f"Qualify the columns in the WHERE of `{item.name}`, and run fix again.")
        return joins.take_from_where(draft, item.select, parts) or ["1 = 1"]

    def _name_star(self, star: exp.Star, items: list[Item]) -> None:
        if len(items) > 1 and (any(star.args.values()) or any(using_names(item.join) for item in items)):
            raise NoFixError("The rewrite adds a column that `*` would pass on. List the columns instead.")
        names = ".*, ".join(self._draft.qualifier(item) for item in items)
        self._draft.insert(self._draft.script.span(star).start, f"{names}.")

    def _pass_on(self, item: Item) -> None:
        draft, select = self._draft, item.select
        if _is_total(select) and any(isinstance(call, exp.Count) for call in aggregates(select)):
            self._add_times(select, {}, item)
            return
        others = [one for one in self._outline.candidates(select, self._name.lower()) if one is not item]
        if others:
            draft.qualify(select, self._name, others[0])
        sql = draft.column(item, self._name, may_be_bare=True)
        is_starred = any(is_star_of(shown, item.name) for shown in select.expressions)
        self._split_by(select, sql, None if is_starred else sql)

    def _split_by(self, select: exp.Select, time: str, output: str | None) -> None:
        """Keep the rows of different sample times apart in every operator of a query."""
        draft, script = self._draft, self._draft.script
        if select.args.get("limit") or holder(select).args.get("limit"):
            raise NoFixError("LIMIT can't be applied for each sample time. Filter on ROW_NUMBER() instead.")
        if output:
            add_output(draft, select, output, self._name)
        for window in filter(_is_spelled, windows(select)):
            partition_by(draft, window, time)
        draft.group_by(select, time, is_selected=True)
        if keys := _distinct_on(select):
            order = select.args.get("order")
            for first in (keys[0], *(order.expressions[:1] if order else ())):
                at = script.span(first).start
                draft.edits.insert(0, draft.edits[0]._replace(start=at, end=at, text=f"{time}, "))

    def _join_back(self) -> None:
        draft, (select, reader) = self._draft, self._way[-1]
        assert reader is not None
        if self._sample.select is not select:
            samples.unshadow(draft, self._sample, select)
        samples.make_available(draft, self._sample, self._time, reader.node)
        self._match(reader, draft.column(self._sample, self._time), self._time, self._sample)

    def _match(self, item: Item, time: str, name: str, sample: Item | None) -> None:
        """Join an item on the time that it has gained."""
        draft, join = self._draft, item.join
        if join and using_names(join) and name == self._name and self._is_sole_owner(item, sample):
            draft.extend_list(join.args["using"], draft.name(name))
            if not any(
                isinstance(s, exp.Column) and is_star_of(s, item.name) for s in item.select.expressions
            ):
                return
        else:
            joins.restrict(draft, item, f"{draft.column(item, self._name)} = {time}", sample)
        shield(draft, item, self._name)

    def _is_sole_owner(self, item: Item, sample: Item | None) -> bool:
        """USING needs the name to occur once on its left."""
        name = self._name.lower()
        earlier = self._outline.items(item.select)[: item.position]
        having = [i for i in earlier if name in self._outline.columns(i) and name not in using_names(i.join)]
        return all(one is sample for one in having) and (sample is None or sample in earlier)


def partition_by(draft: Draft, window: exp.Window, sql: str) -> None:
    if keys := window.args.get("partition_by"):
        draft.insert(draft.script.span(keys[-1]).end, f", {sql}")
    elif order := window.args.get("order"):
        draft.insert(draft.script.span(order).start, f"PARTITION BY {sql} ")
    else:
        end = draft.script.span(window).end - 1
        draft.edit(Span(end, end), f"PARTITION BY {sql}")


def _is_spelled(window: exp.Window) -> bool:
    """Whether it has its own PARTITION BY, as opposed to that of a named window."""
    return not window.args.get("alias")


def _distinct_on(select: exp.Select) -> list[exp.Expr]:
    distinct = select.args.get("distinct")
    on = distinct.args.get("on") if distinct else None
    return on.expressions or [on.unnest()] if on else []


def _selected(draft: Draft, sql: str, name: str, wanted: str) -> str:
    return sql if name == wanted else f"{sql} AS {draft.name(wanted)}"


def _table_text(draft: Draft, table: Item) -> str:
    """A table as it is written, template and all, without its alias."""
    start, end = draft.script.span(table.node)
    if table.node.alias and table.identifier:
        word = draft.word_before(draft.script.span(table.identifier).start)
        end = word.start if draft.script.text[word.start : word.end].upper() == "AS" else word.end
    return draft.script.text[start:end].rstrip()
