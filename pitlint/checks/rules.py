"""The rules about SQL."""

from pitlint.findings import Rule

FIXED_WINDOW = Rule("PIT001", "fixed-window")
NO_UPPER_BOUND = Rule("PIT002", "no-upper-bound")
FUTURE_BOUND = Rule("PIT003", "future-bound")
WALL_CLOCK = Rule("PIT004", "wall-clock")
AGGREGATED_BEFORE_JOIN = Rule("PIT005", "aggregated-before-join")
REGROUPED_SAMPLES = Rule("PIT006", "regrouped-samples")
FUTURE_FAN_OUT = Rule("PIT007", "future-fan-out")
WHOLE_TABLE_STATISTIC = Rule("PIT008", "whole-table-statistic", "preprocessing")
FORWARD_WINDOW = Rule("PIT009", "forward-window")
FORWARD_ASOF = Rule("PIT010", "forward-asof")
LATEST_ROW_EVER = Rule("PIT011", "latest-row-ever")
CURRENT_VERSION = Rule("PIT012", "current-version", "external")
UNFINISHED_PERIOD = Rule("PIT013", "unfinished-period")
NOT_YET_LOADED = Rule("PIT014", "not-yet-loaded")
LATE_COLUMN = Rule("PIT015", "late-column")
SNAPSHOT_TABLE = Rule("PIT016", "snapshot-table", "external")
LABEL_IN_FEATURE = Rule("PIT017", "label-in-feature", "proxy")
TARGET_ENCODING = Rule("PIT018", "target-encoding", "target-encoding")
UNRIPE_LABEL = Rule("PIT019", "unripe-label", "target-encoding")
FUTURE_SAMPLE_FILTER = Rule("PIT020", "future-sample-filter")
UNDATED_TABLE = Rule("PIT021", "undated-table", "external")
NO_SAMPLE_TIME = Rule("PIT022", "no-sample-time")
UNCHECKED_QUERY = Rule("PIT023", "unchecked-query")

RULES = (
    FIXED_WINDOW, NO_UPPER_BOUND, FUTURE_BOUND, WALL_CLOCK, AGGREGATED_BEFORE_JOIN, REGROUPED_SAMPLES,
    FUTURE_FAN_OUT, WHOLE_TABLE_STATISTIC, FORWARD_WINDOW, FORWARD_ASOF, LATEST_ROW_EVER, CURRENT_VERSION,
    UNFINISHED_PERIOD, NOT_YET_LOADED, LATE_COLUMN, SNAPSHOT_TABLE, LABEL_IN_FEATURE, TARGET_ENCODING,
    UNRIPE_LABEL, FUTURE_SAMPLE_FILTER, UNDATED_TABLE, NO_SAMPLE_TIME, UNCHECKED_QUERY,
)  # fmt: skip

UNCHECKED = frozenset({UNCHECKED_QUERY.code})
"""Findings that make their file `unanalysed`."""
