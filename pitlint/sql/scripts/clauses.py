"""Where the clauses of a SELECT stand, for editing its text."""

from __future__ import annotations

from itertools import pairwise
from typing import Literal, get_args

from sqlglot import exp

from pitlint.sql.script import Script, Span

Clause = Literal[
    "WITH", "SELECT", "FROM", "WHERE", "GROUP BY", "HAVING", "WINDOW", "QUALIFY", "ORDER BY", "LIMIT"
]
_ORDER: tuple[Clause, ...] = get_args(Clause)
_ARGUMENTS = (
    "with_",
    "expressions",
    "from_",
    "where",
    "group",
    "having",
    "windows",
    "qualify",
    "order",
    "limit",
)
_OTHER_CLAUSES = ("CLUSTER BY", "DISTRIBUTE BY", "SORT BY", "OFFSET", "FETCH")


def clause_spans(script: Script, select: exp.Select) -> dict[Clause, Span]:
    """Each clause that the query has, from its keyword to its last token. FROM includes the joins."""
    run, words, depths = script.finder.token_range(select), script.finder.words, script.finder.depths
    if not run:
        return {}
    present = {clause for clause, key in zip(_ORDER, _ARGUMENTS, strict=True) if select.args.get(key)}
    starts: dict[str, int] = {}
    for at in run:
        word = words[at]
        opens = word in present or word in _OTHER_CLAUSES
        if opens and depths[at] == depths[run.start] and not _continues(words, at):
            starts.setdefault(word, at)
    edges = dict(pairwise([*starts.values(), run.stop]))
    tokens = script.source.tokens
    return {
        clause: script.source.span(tokens[starts[clause] : edges[starts[clause]]])
        for clause in _ORDER
        if clause in starts
    }


def insertion_point(script: Script, select: exp.Select, clause: Clause) -> int:
    """The offset at which a clause that the query lacks belongs: the end of the one before it."""
    earlier = _ORDER[: _ORDER.index(clause)]
    ends = [span.end for name, span in clause_spans(script, select).items() if name in earlier]
    return max(ends, default=script.span(select).start)


def _continues(words: list[str], at: int) -> bool:
    """Whether the word belongs to an expression, as in `a.offset` and `IS DISTINCT FROM`."""
    before = words[max(at - 2, 0) : at]
    if words[at] in _OTHER_CLAUSES and before[-1:] in ([","], ["SELECT"], ["WHERE"], ["AND"], ["ON"]):
        return True
    return before[-1:] == ["."] or before in (["IS", "DISTINCT"], ["NOT", "DISTINCT"])
