"""Rules about how a table is kept: in versions, overwritten, without history, or undeclared.

Example:
    SELECT s.sample_id, t.tier,
        o.delivered_at  -- error PIT015
    FROM samples s
    LEFT JOIN tiers t ON t.user_id = s.user_id AND t.valid_to IS NULL  -- error PIT012
    ASOF LEFT JOIN orders o ON o.user_id = s.user_id AND o.dt <= s.event_time
"""

from sqlglot import exp

from pitlint.checks.leak import Details, Leak, SqlCause, SqlRule, Violation, Wording, joined_at, origin_site
from pitlint.checks.rules.bounds import NO_UPPER_BOUND, UNFINISHED_PERIOD
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Reason
from pitlint.timeline.algebra.facts import Site
from pitlint.timeline.verdict import Timing


def _current_version(about: Details) -> Wording:
    end = about.known.version_end or about.known.stamp("<valid_to>")
    is_open = f"{about.table}.{end.column} IS NULL OR {about.passed(end, negated=True)}"
    return Wording(
        f"This takes today's version of `{about.table}`, not the one that was valid at the sample time",
        "valid now, not then",
        f"Join on {about.bound} and `({is_open})`.",
    )


CURRENT_VERSION = SqlRule("PIT012", "current-version", "external", wording=_current_version, priority=120)


def _first_use(leak: Leak) -> Site | None:
    """In place of the join, where the column is first named: in its own SELECT, or else anywhere."""
    read, name = leak.read, leak.timings[0].dep.origin.column
    if read is None or leak.site.node is not joined_at(read).node:
        return None
    regions = filter(None, (read.site.node.parent_select, read.site.node.root()))
    columns = (column for region in regions for column in region.find_all(exp.Column, bfs=False))
    return next((Site(column, read.site.script) for column in columns if column.name.lower() == name), None)


def _late_column(about: Details) -> Wording:
    stamp = about.known.late.get(about.column, about.known.stamp(about.column))
    is_guess = about.timing is not None and about.timing.dep.origin.inferred
    return Wording(
        f"`{about.table}.{about.column}` {'seems to be' if is_guess else 'is'} written after its row, "
        "so its value may come from after the sample",
        "not known yet",
        "It is overwritten in place; read it from a history table instead."
        if stamp is None
        else f"Read it as `CASE WHEN {about.passed(stamp)} THEN {about.table}.{about.column} END`.",
    )


LATE_COLUMN = SqlRule("PIT015", "late-column", wording=_late_column, assumes="sample time", locate=_first_use)


def _snapshot_table(about: Details) -> Wording:
    return Wording(
        f"`{about.table}` holds today's state, which past samples could not have seen",
        "has no history",
        "Use dated copies of it, joined as of the sample time, or leave these features out.",
    )


SNAPSHOT_TABLE = SqlRule(
    "PIT016",
    "snapshot-table",
    "external",
    wording=_snapshot_table,
    priority=150,
    no_fix="The table keeps no history, so no query can read it as it was.",
)


def _undated_table(about: Details) -> Wording:
    verb = (
        "is aggregated with no bound on time"
        if about.leak.severity != "note"
        else "is taken to be unchanging"
    )
    return Wording(
        f"`{about.table}` {verb}; nothing says when its rows became known",
        "not declared",
        f'Under `[tables."{about.table}"]`, give its `time`, or `kind = "static"` or `"snapshot"`.',
    )


UNDATED_TABLE = SqlRule("PIT021", "undated-table", "external", wording=_undated_table, assumes="nothing")


def overwritten(timing: Timing) -> SqlCause | None:
    origin = timing.dep.origin
    rule = {
        Reason.SNAPSHOT: SNAPSHOT_TABLE,
        Reason.VERSION_END: CURRENT_VERSION if timing.dep.in_predicate else LATE_COLUMN,
        Reason.LATE: LATE_COLUMN,
    }.get(origin.reason)
    return SqlCause(rule, origin_site(origin)) if rule else None


def undated(analysis: Analysis, violation: Violation) -> SqlCause | None:
    """What to report instead, when all that is sure of a table is that nobody declared its time."""
    origin, rule = violation.timing.dep.origin, violation.cause.rule
    read = origin.read
    if read is None or origin.reason is not Reason.ROW or read.is_dated or read.is_samples:
        return None
    is_doubt = violation.severity == "note" and rule is not UNFINISHED_PERIOD
    is_timeless = rule is NO_UPPER_BOUND and not analysis.evidence.time_uses.get(read.name)
    return SqlCause(UNDATED_TABLE, joined_at(read)) if is_doubt or is_timeless else None
