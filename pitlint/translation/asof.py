"""ASOF JOIN as an ordinary join: each row of the right side holds until the next one."""

from sqlglot import exp

from pitlint.sql.structure import flat_conjuncts
from pitlint.translation.route import InexactError, Route, is_present
from pitlint.translation.selects import shows_all_of, unused_name

_ORDERINGS: tuple[type[exp.Expr], ...] = (exp.LT, exp.LTE, exp.GT, exp.GTE)
_MIRRORS = dict(zip(_ORDERINGS, (exp.GT, exp.GTE, exp.LT, exp.LTE), strict=True))
_NEGATIONS = dict(zip(_ORDERINGS, (exp.GTE, exp.GT, exp.LTE, exp.LT), strict=True))


def lower_asof(select: exp.Select, route: Route) -> None:
    if route.target.has_asof:
        return
    for join in select.args.get("joins") or ():
        if "ASOF" in (join.method, join.kind):
            _lower(select, join, route)


def _lower(select: exp.Select, join: exp.Join, route: Route) -> None:
    name, conditions = join.this.alias_or_name, _conditions(select, join)
    if join.side not in ("", "LEFT") or not all(
        column.table for c in conditions for column in c.find_all(exp.Column)
    ):
        raise InexactError(
            join, "it has no ASOF JOIN. Use an inner or left one, and name each column's table."
        )
    own = [c for c in conditions if _tables(c) == {name.lower()}]
    linking = [_own_side_first(c, name) for c in conditions if name.lower() in _tables(c) and c not in own]
    keys = [c.this for c in linking if isinstance(c, exp.EQ | exp.NullSafeEQ)]
    bounds = [c for c in linking if type(c) in _MIRRORS]
    if len(bounds) != 1 or len(keys) + 1 != len(linking):
        raise InexactError(join, "it has no ASOF JOIN, and this one is more than equal keys and one bound.")
    [bound] = bounds
    looks_back = isinstance(bound, exp.LT | exp.LTE)
    side = "LEFT" if join.args.get("match_condition") else join.side  # Snowflake's keeps unmatched rows.
    for part in ("method", "kind", "using", "match_condition"):
        join.set(part, None)
    join.set("side", side or None)
    rows = exp.select("*").from_(join.this.copy())
    if shows_all_of(select, name):
        if route.target.lateral != "any":
            raise InexactError(
                join, f"it has no ASOF JOIN, and its stand-in adds a column. List those of `{name}`."
            )
        nearest = (
            rows.where(*conditions).order_by(exp.Ordered(this=bound.this.copy(), desc=looks_back)).limit(1)
        )
        join.set(
            "this", exp.Lateral(this=nearest.subquery(), alias=exp.TableAlias(this=exp.to_identifier(name)))
        )
        join.set("on", exp.true())
        return
    order = exp.Order(expressions=[exp.Ordered(this=bound.this.copy(), desc=not looks_back)])
    following = exp.Window(
        this=exp.Lead(this=bound.this.copy()), partition_by=[k.copy() for k in keys], order=order
    )
    until = exp.column(unused_name(select, "next_time"), name)
    rows = rows.select(following.as_(until.name)).where(is_present(bound.this), *own)
    is_last = exp.or_(
        until.is_(exp.null()), _NEGATIONS[type(bound)](this=until.copy(), expression=bound.expression.copy())
    )
    join.set("this", rows.subquery(name))
    join.set("on", exp.and_(*(c for c in conditions if c not in own), is_last))


def _conditions(select: exp.Select, join: exp.Join) -> list[exp.Expr]:
    using = join.args.get("using")
    if using and join.index == 0:
        left, right = select.args["from_"].this.alias_or_name, join.this.alias_or_name
        kinds = [*[exp.EQ] * (len(using) - (not join.args.get("match_condition"))), exp.GTE]
        pairs = ((exp.column(column.name, left), exp.column(column.name, right)) for column in using)
        found: list[exp.Expr] = [
            kind(this=a, expression=b) for kind, (a, b) in zip(kinds, pairs, strict=False)
        ]
    else:
        found = list(using or ())
    return found + flat_conjuncts(join.args.get("on"), join.args.get("match_condition"))


def _tables(node: exp.Expr) -> set[str]:
    return {column.table.lower() for column in node.find_all(exp.Column)}


def _own_side_first(condition: exp.Expr, name: str) -> exp.Expr:
    """A comparison with the right table's side on the left. Anything else comes back as TRUE."""
    if isinstance(condition, exp.Binary):
        for own, other, kind in (
            (condition.left, condition.right, type(condition)),
            (condition.right, condition.left, _MIRRORS.get(type(condition), type(condition))),
        ):
            if _tables(own) == {name.lower()} and name.lower() not in _tables(other):
                return kind(this=own.copy(), expression=other.copy())
    return exp.true()
