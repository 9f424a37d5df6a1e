"""How a cutoff is written: as a placeholder's name, a date, a number or the clock.

A date and its `yyyymmdd` number are the same time.

    -- with no config
    -- pitlint: cutoff=20240601
    SELECT user_id, COUNT(*) AS n FROM orders WHERE ts < DATE '2024-05-31' GROUP BY user_id
    -- n: orders (-inf, t-1d)
"""

from sqlglot import exp

from pitlint.sql.dates.meaning import parse_moment
from pitlint.sql.dialects.clocks import clock_type
from pitlint.timeline.algebra.terms import CLOCK, Term, literal_term
from pitlint.timeline.scalars.arithmetic import number_as_time


def bare_name(placeholder: str) -> str:
    return placeholder.strip(":@$%{}() ").lower()


def literal_cutoff(cutoff: str | None) -> Term | None:
    """The cutoff as a term, if it is a date, a number or the clock, and not a name."""
    if cutoff is None:
        return None
    if moment := parse_moment(cutoff):
        return literal_term(moment.value)
    if cutoff.isdecimal():
        return number_as_time(int(cutoff))
    # A bare `today` names a column or a parameter, though `today()` is the clock.
    is_call = cutoff.endswith("()") or cutoff.lower() == "now"
    node = exp.Anonymous(this=cutoff.removesuffix("()")) if is_call else exp.column(cutoff, quoted=False)
    return Term(CLOCK) if clock_type(node) else None
