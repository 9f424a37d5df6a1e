"""The edits of one step, laid out like the text around them.

  SELECT s.sample_id, COUNT(dt) FROM samples s LEFT JOIN orders o
    ON o.user_id = s.user_id -- the buyer
+   AND o.dt <= s.event_time
  GROUP BY 1
"""

import re
from itertools import count

from sqlglot import exp

from pitlint.rewrite.editing.edits import Edit, NoFixError, applied
from pitlint.rewrite.editing.style import Style
from pitlint.rewrite.query.outline import Item, Outline
from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.dialects.spelling import quote_identifier
from pitlint.sql.script import Span
from pitlint.sql.scripts.clauses import Clause, clause_spans, insertion_point
from pitlint.sql.structure import conjuncts, group_keys, is_grouped, is_star_of, whole_call

_LINE_WIDTH = 100
_ARGUMENT = re.compile(r"\([^()]*\)")
_TRAILING_COMMENT = re.compile(r"[ \t]*--[^\r\n]*")


class Draft:
    def __init__(self, outline: Outline, style: Style) -> None:
        self.outline, self.style = outline, style
        self.script, self.analysis = outline.script, outline.analysis
        self.dialect = self.script.dialect
        self.queries = DIALECTS[self.dialect].queries
        self.has_clock_changes = self.analysis.config.timezone != "UTC"
        """Whether `INTERVAL 1 DAY` may be 23 or 25 hours, where a day in the config is always 24."""
        self.edits: list[Edit] = []
        self._aliases: dict[Item, str] = {}

    def edit(self, span: Span, sql: str, *, is_copy: bool = False) -> None:
        """`is_copy` marks the author's own text, whose letter case stays."""
        self.edits.append(Edit(*span, sql if is_copy else self.style.cased(sql)))

    def insert(self, offset: int, sql: str, *, is_copy: bool = False) -> None:
        self.edit(Span(offset, offset), sql, is_copy=is_copy)

    def lead(self, offset: int, sql: str) -> None:
        """Insert ahead of whatever else is inserted at the same place."""
        self.edits.insert(0, Edit(offset, offset, self.style.cased(sql)))

    def take(self, span: Span, *, with_end: bool = False) -> str:
        """The text of a span that is about to move, with the edits that were drafted inside it."""
        start, end = span
        inside = [edit for edit in self.edits if start <= edit.start < end + with_end and edit.end <= end]
        self.edits[:] = [edit for edit in self.edits if edit not in inside]
        return applied(self.text(span), (Edit(e.start - start, e.end - start, e.text) for e in inside))

    def replace(self, node: exp.Expr, sql: str) -> None:
        start, end = self.script.span(node)
        # The span of DuckDB's `getvariable('name')` covers only the function's name.
        argument = _ARGUMENT.match(self.script.text, end) if isinstance(node, exp.Placeholder) else None
        self.edit(Span(start, argument.end() if argument else end), sql)

    def wrap(self, node: exp.Expr, before: str, after: str) -> None:
        start, end = self.script.span(node)
        self.insert(start, before)
        self.insert(end, after)

    def text(self, span: Span) -> str:
        return self.script.text[span.start : span.end]

    def guard_division(self, call: exp.Expr) -> None:
        """A count that was never 0 can be once it counts only the past, and some engines refuse to divide."""
        whole = whole_call(call)
        whole = whole.parent if isinstance(whole.parent, exp.Window) else whole
        if (
            isinstance(call, exp.Count)
            and isinstance(whole.parent, exp.Div)
            and whole.arg_key == "expression"
        ):
            self.wrap(whole, "NULLIF(", ", 0)")

    def append(self, offset: int, gap: str, sql: str) -> None:
        """Continue after `offset`. A comment that ends the line stays on it."""
        comment = _TRAILING_COMMENT.match(self.script.text, offset) if gap.strip(" ") else None
        self.insert(comment.end() if comment else offset, gap + sql)

    def word_before(self, offset: int) -> Span:
        """The keyword or sign that precedes an offset, comments aside."""
        text, ends = self.script.text, self.style.comment_starts
        while offset and (offset in ends or text[offset - 1].isspace()):
            offset = ends.get(offset, offset - 1)
        start = offset - 1
        while start > 0 and text[start].isalpha() and text[start - 1].isalpha():
            start -= 1
        return Span(start, offset)

    def name(self, name: str) -> str:
        """A column's name as the file spells it."""
        same = self.style.names.get(name.lower())
        written = self.script.written(same) if same else ""
        return written if name.lower() in written.lower() else quote_identifier(name, self.dialect)

    def table_text(self, table: Item) -> str:
        """A table as it is written, template and all, without its alias."""
        return self.text(Span(self.script.span(table.node).start, self.script.span(table.node.this).end))

    def unused_name(self, wanted: str, region: exp.Expr | None = None) -> str:
        taken = (
            {one.name.lower() for one in region.find_all(exp.Identifier)} if region else {*self.style.names}
        )
        taken.update(self._aliases.values())
        names = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
        return next(name for name in names if name.lower() not in taken)

    def qualifier(self, item: Item) -> str:
        """What an item is called. One that has no usable name gets an alias."""
        if item in self._aliases or item.identifier is None:
            return self.give_alias(item)
        written = self.script.written(item.identifier)
        is_plain = written.strip('"`[]').lower() == item.name and "." not in item.name
        return written if is_plain and re.fullmatch(r"[\w\"`\[\] ]+", written) else self.give_alias(item)

    def give_alias(self, item: Item) -> str:
        """Call an item something new, wherever its query names it."""
        if item in self._aliases:
            return self._aliases[item]
        initial = re.search("[a-z]", item.name)
        alias = self._aliases[item] = self.unused_name(initial[0] if initial else "t", item.select)
        if item.node.alias and item.identifier:
            self.replace(item.identifier, alias)
        else:
            self.insert(self.script.span(item.node).end, self.style.aliased("", alias))
        for column in item.select.find_all(exp.Column):
            if column.table and self.outline.owners(column) == [item]:
                self.replace(column.args["table"], alias)
                self.keep_name(column)
        return alias

    def column(self, item: Item, name: str, *, may_be_bare: bool = False) -> str:
        """`may_be_bare` follows an author who doesn't qualify the columns of a query's only table."""
        select = item.select
        if may_be_bare and len(self.outline.items(select)) == 1:
            qualifiers = {column.table.lower() for column in select.find_all(exp.Column)}
            if not item.name or item.name not in qualifiers:
                return self.name(name)
        return f"{self.qualifier(item)}.{self.name(name)}"

    def qualify(self, select: exp.Select, name: str, owner: Item) -> None:
        """Say whose a bare column is, before another item brings one of the same name."""
        for column in self.outline.bare_uses(select, name):
            self.insert(self.script.span(column).start, f"{self.qualifier(owner)}.", is_copy=True)
            self.keep_name(column)

    def keep_name(self, node: exp.Expr) -> None:
        """Alias a selected column, where the engine would make its qualifier part of its name."""
        is_selected = isinstance(node, exp.Column) and isinstance(node.parent, exp.Select)
        if self.queries.outputs_keep_qualifier and is_selected and not node.is_star:
            self.lead(self.script.span(node).end, f" AS {self.script.written(node.this)}")

    def output(self, sql: str, name: str) -> str:
        """A select item that is called `name`, with an alias only if it needs one."""
        name = self.name(name)
        is_named = sql == name or (sql.endswith(f".{name}") and not self.queries.outputs_keep_qualifier)
        return sql if is_named else f"{sql} AS {name}"

    def add_condition(self, condition: exp.Expr, sql: str) -> None:
        """AND something to an existing condition."""
        if condition == exp.true() or self.script.written(condition).replace(" ", "") == "1=1":
            self.replace(condition, sql)
            return
        if isinstance(condition, exp.Or):
            self.wrap(condition, "(", ")")
        end = self.script.span(condition).end
        self.append(end, self._gap_after(condition, len(sql)), f"AND {sql}")

    def _gap_after(self, condition: exp.Expr, length: int) -> str:
        style, (start, end) = self.style, self.script.span(condition)
        last = self.script.span(conjuncts(condition)[-1]).start
        keyword = self.word_before(last)
        if not style.may_break(condition.parent_select or condition):
            return " "
        if style.opens_line(last) or (last > start and style.opens_line(keyword.start)):
            return style.newline + style.indent_at(last)
        if style.opens_line(keyword.start) and isinstance(condition.parent, exp.Join):
            return style.newline + style.indent_at(last)
        is_long = end - style.line_start(end) + length > _LINE_WIDTH
        return style.newline + style.indent_at(start) + style.step if is_long else " "

    def add_where(self, select: exp.Select, sql: str) -> None:
        if where := select.args.get("where"):
            self.add_condition(where.this, sql)
        else:
            self.add_clause(select, "WHERE", sql)

    def add_clause(self, select: exp.Select, clause: Clause, sql: str) -> None:
        gap = (
            self.style.gap_before(self.clause(select, "FROM").start) if self.style.may_break(select) else " "
        )
        self.append(insertion_point(self.script, select, clause), gap, f"{clause} {sql}")

    def unfold(self, select: exp.Select) -> str:
        """Give each clause of a one-line query a line, as it is about to grow. Returns the break."""
        style, clauses = self.style, clause_spans(self.script, select)
        start = min(clauses["SELECT"].start, clauses["FROM"].start)
        if style.opens_line(clauses["FROM"].start):
            return style.gap_before(clauses["FROM"].start)
        if not style.may_break(select.root()):
            return " "
        margin = style.newline + style.indent_at(start)
        gap = margin if style.opens_line(start) else margin + style.step
        end = self.script.span(select).end
        if self.script.text[start - 1] + self.script.text[end : end + 1] == "()":
            self.insert(start, gap)
            self.edit(Span(end, end + 1), f"{margin})")
        for name, span in clauses.items():
            if name != "WITH" and span.start > start and not style.opens_line(span.start):
                self.edit(Span(len(self.script.text[: span.start].rstrip()), span.start), gap)
        return gap

    def clause(self, select: exp.Select, clause: Clause) -> Span:
        found = clause_spans(self.script, select).get(clause)
        if found is None:
            raise NoFixError(f"The query has no {clause} clause to build on.")
        return found

    def extend_list(self, members: list[exp.Expr], sql: str) -> None:
        start, end = self.script.span(members[-1])
        comma = self.word_before(start).start
        if len(members) > 1 and self.style.opens_line(comma):
            self.append(end, self.style.gap_before(comma), f", {sql}")
        elif self.style.opens_line(start) and (comment := _TRAILING_COMMENT.match(self.script.text, end)):
            self.insert(end, ",")
            self.insert(comment.end(), self.style.gap_before(start) + sql)
        else:
            self.insert(end, f",{self.style.gap_before(start)}{sql}")

    def add_group_key(self, item: Item, name: str) -> None:
        """Let a grouped query name a column outside its aggregates."""
        keys = group_keys(item.select)
        if not any(self.outline.is_column(key, item, name) or is_star_of(key, item.name) for key in keys):
            self.group_by(item.select, self.column(item, name, may_be_bare=True), is_selected=False)

    def group_by(self, select: exp.Select, sql: str, *, is_selected: bool) -> None:
        group = select.args.get("group")
        if group is None:
            if is_grouped(select):
                self.add_clause(select, "GROUP BY", sql)
        elif keys := group.expressions:
            is_numbered = all(key.is_int for key in keys) and not any(s.is_star for s in select.expressions)
            self.extend_list(keys, str(len(select.expressions) + 1) if is_numbered and is_selected else sql)
        elif not group.args.get("all"):
            raise NoFixError("The query groups with ROLLUP, CUBE or GROUPING SETS.")
        elif not is_selected:
            keys = (self.script.written(key) for key in group_keys(select))
            self.edit(self.clause(select, "GROUP BY"), f"GROUP BY {', '.join([*keys, sql])}")
