"""A dialect's own date functions as calls of the common ones."""

from sqlglot import exp

from pitlint.sql.dialects.registry import DIALECTS


def common_call(node: exp.Anonymous, dialect: str) -> tuple[str, list[exp.Expr]]:
    """The name and the arguments: `addDays(x, 3)` gives those of `date_add('day', 3, x)`."""
    name, given = node.name.lower(), node.expressions
    calls = DIALECTS[dialect].dates.calls
    form = calls.get(f"{name}/{len(given)}") or calls.get(name)
    if form is None:
        return name, given
    common, _, listed = form.removesuffix(")").partition("(")
    try:
        return common, [
            given[int(word[1:]) - 1] if word.startswith("$") else exp.Literal.string(word.strip("'"))
            for word in listed.split(", ")
        ]
    except IndexError:  # too few arguments: the engine will refuse it too
        return "", given
