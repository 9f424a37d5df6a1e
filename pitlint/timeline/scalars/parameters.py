"""Placeholders and script variables: the same in every row, and one of them may be the cutoff."""

from pitlint.sql.dates.meaning import parse_moment
from pitlint.timeline.algebra.terms import CLOCK, Term, literal_term
from pitlint.timeline.scalars.arithmetic import number_as_time

_CLOCK_NAMES = frozenset({"now", "now()", "current_date", "current_timestamp"})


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
    return Term(CLOCK) if cutoff.lower() in _CLOCK_NAMES else None
