"""Which tokens a node was parsed from.

sqlglot records a position only for names and literals. Those anchor the node; its true extent is the shortest
run of tokens around them that parses to an equal node.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice

from sqlglot import exp

from pitlint.sql.syntax.splitting import DEPTH_CHANGE, words_of
from pitlint.sql.syntax.tokens import TokenSource, UnreadableError

# What has to stand around a node's own text to make it a statement.
_FRAMES: dict[type[exp.Expr], tuple[str, str]] = {
    **dict.fromkeys(
        (exp.Where, exp.Group, exp.Having, exp.Qualify, exp.Order, exp.Limit, exp.Join, exp.Lateral),
        ("SELECT 1 FROM _", ""),
    ),
    exp.From: ("SELECT 1", ""),
    exp.Table: ("SELECT 1 FROM", ""),
    exp.TableAlias: ("SELECT 1 FROM _", ""),
    exp.With: ("", "SELECT 1"),
    exp.CTE: ("WITH", "SELECT 1"),
    exp.Ordered: ("SELECT 1 FROM _ ORDER BY", ""),
    exp.WindowSpec: ("SELECT _() OVER (ORDER BY _", ")"),
    exp.Pivot: ("SELECT 1 FROM _", ""),
    exp.DataType: ("SELECT CAST(_ AS", ")"),
    exp.Distinct: ("SELECT COUNT(", ")"),
    exp.ColumnDef: ("CREATE TABLE _ (", ")"),
}
_NO_TRACE = (["ASC"], ["NULLS", "FIRST"], ["NULLS", "LAST"])
_LONGEST_UNANCHORED = 16
_MAX_ATTEMPTS = 400


class SpanFinder:
    def __init__(self, source: TokenSource) -> None:
        self._source = source
        self._found: dict[int, tuple[exp.Expr, range | None]] = {}
        self._anchors_by_root: dict[int, tuple[exp.Expr, set[int]]] = {}

    @cached_property
    def words(self) -> list[str]:
        return words_of(self._source.tokens)

    @cached_property
    def depths(self) -> list[int]:
        """How many brackets are open before each token."""
        return list(accumulate((DEPTH_CHANGE.get(word, 0) for word in self.words), initial=0))

    def token_range(self, node: exp.Expr) -> range | None:
        """A node that has no text of its own gets that of its parent."""
        if id(node) not in self._found:
            self._found[id(node)] = node, self._find(node)  # holding the node keeps its id its own
        return self._found[id(node)][1]

    def _find(self, node: exp.Expr) -> range | None:
        if whole := node.meta_get("tokens"):
            return range(*whole)
        anchors = self._anchors(node)
        if not anchors:
            around = self.token_range(node.parent) if node.parent else None
            return around and (self._search(node, around) or around)
        core = range(min(anchors), max(anchors) + 1)
        is_name = isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier)
        is_name |= bool(node.meta_get("alias"))
        if is_name or isinstance(node, exp.Identifier | exp.Literal | exp.Placeholder | exp.Var):
            return core
        runs, written = islice(self._widenings(node, core), _MAX_ATTEMPTS), _with_aliases(node)
        found = next((run for run in runs if self._reads(run, node, written)), None)
        if found is None and isinstance(node.parent, exp.Func | exp.IgnoreNulls | exp.Filter):
            return self.token_range(node.parent)  # sqlglot made several nodes of one call
        return self._with_traceless(found or next(self._widenings(node, core), core), node)

    def _anchors(self, node: exp.Expr) -> set[int]:
        parts = node.walk(prune=lambda inner: bool(inner.meta_get("alias")))
        starts = (alias[1] if (alias := part.meta_get("alias")) else part.meta_get("start") for part in parts)
        tokens, found = self._source.tokens, set()
        for start in starts:
            if start is not None and start >= 0:
                at = self._source.index(start + 1) - 1
                # Names that sqlglot makes up carry positions within their own little texts.
                if at >= 0 and tokens[at].start == start:
                    found.add(at)
        return found

    def _taken(self, node: exp.Expr) -> set[int]:
        root = node.root()
        if id(root) not in self._anchors_by_root:
            self._anchors_by_root[id(root)] = root, self._anchors(root)
        return self._anchors_by_root[id(root)][1]

    def _widenings(self, node: exp.Expr, core: range) -> Iterator[range]:
        """The balanced runs around the anchors that reach no other node's anchor, shortest first."""
        taken, depths = self._taken(node), self.depths
        first, stop = core.start, core.stop
        while first > 0 and first - 1 not in taken and self.words[first - 1] != ";":
            first -= 1
        while stop < len(self.words) and stop not in taken and self.words[stop] != ";":
            stop += 1
        lowest = min(depths[core.start : core.stop + 1])
        starts = [at for at in range(core.start, first - 1, -1) if depths[at] <= lowest][:40]
        stops = [at for at in range(core.stop, stop + 1) if depths[at] <= lowest][:_MAX_ATTEMPTS]
        return iter(sorted((range(a, b) for a in starts for b in stops if depths[a] == depths[b]), key=len))

    def _search(self, node: exp.Expr, around: range) -> range | None:
        """A node made only of keywords, such as NULL or a window frame, within its parent's tokens."""
        taken, siblings = self._taken(node), node.parent.walk(bfs=False) if node.parent else ()
        twins = [twin for twin in siblings if type(twin) is type(node) and twin == node]
        rank = next((number for number, twin in enumerate(twins) if twin is node), 0)
        found: list[range] = []
        for stop in range(around.start + 1, around.stop + 1):
            for start in range(stop - 1, max(stop - _LONGEST_UNANCHORED, around.start - 1), -1):
                if start in taken or (found and start < found[-1].stop):
                    break
                if self.depths[start] == self.depths[stop] and self._reads(range(start, stop), node):
                    found.append(range(start, stop))
            if len(found) > rank:
                return self._with_traceless(found[rank], node)
        return None

    def _reads(self, run: range, *forms: exp.Expr) -> bool:
        """Whether the tokens parse to one of the forms of a node."""
        node = forms[0]
        before, after = (self._source.words(text) for text in _frame(node))
        try:
            tokens = [*before, *self._source.tokens[run.start : run.stop], *after]
            tree = self._source.parse(tokens, node.root().meta_get("variables"))
            return any(type(found) is type(node) and found in forms for found in islice(tree.walk(), 24))
        except UnreadableError:
            return False

    def _with_traceless(self, run: range, node: exp.Expr) -> range:
        """Add the closing words that leave no trace in the tree."""
        stop = run.stop
        sorts = node.find(exp.Ordered) is not None
        for words in _NO_TRACE if sorts else ():
            stop += len(words) * (self.words[stop : stop + len(words)] == words)
        return range(run.start, stop + 2 * (self.words[stop : stop + 2] == ["(", ")"]))


def _with_aliases(node: exp.Expr) -> exp.Expr:
    """The node with each alias that was written out in it as a name again."""
    if not any(part.meta_get("alias") for part in node.walk()):
        return node
    return node.transform(lambda part: exp.column(alias[0]) if (alias := part.meta_get("alias")) else part)


def _frame(node: exp.Expr) -> tuple[str, str]:
    parent = node.parent
    if isinstance(node, exp.Subquery | exp.Unnest | exp.Values) and isinstance(parent, exp.From | exp.Join):
        return _FRAMES[exp.Table]
    if (
        isinstance(node, exp.Lateral)
        and isinstance(parent, exp.Join)
        and node.args.get("cross_apply") is None
    ):
        return _FRAMES[exp.Table]
    if isinstance(node, exp.If) and isinstance(parent, exp.Case) and node.arg_key == "ifs":
        return "SELECT CASE", "END"
    if isinstance(node, exp.Window) and node.arg_key == "windows":
        return "SELECT 1 FROM _ WINDOW", ""
    if isinstance(node, exp.Select | exp.SetOperation):
        return "", ""
    return _FRAMES.get(type(node), ("SELECT", ""))
