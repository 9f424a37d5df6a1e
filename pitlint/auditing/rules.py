"""What an audit can find."""

from pitlint.findings import Rule

SPLIT_OVERLAP = Rule("PIT201", "split-overlap", "time")
TIME_GAP = Rule("PIT202", "time-gap", "time")
LABEL_MEAN = Rule("PIT203", "label-mean-column", "target-encoding")
INTERPOLATED_ROWS = Rule("PIT204", "interpolated-rows", "preprocessing")
SHARED_STATISTICS = Rule("PIT205", "shared-statistics", "preprocessing")
SHARED_GROUPS = Rule("PIT206", "shared-groups", "group")
COPIED_ROWS = Rule("PIT207", "copied-rows", "duplicate")
STRONG_FEATURE = Rule("PIT208", "strong-feature", "proxy")
ONE_CLASS_VALUE = Rule("PIT209", "one-class-value", "proxy")
DOMINANT_FEATURE = Rule("PIT210", "dominant-feature", "proxy")
TELLING_PAIR = Rule("PIT211", "telling-pair", "proxy")
TELLING_ORDER = Rule("PIT212", "telling-order", "proxy")
SNAPSHOT_COLUMN = Rule("PIT213", "snapshot-column", "external")
ROLE_JUMP = Rule("PIT214", "role-jump", "time")

RULES: tuple[Rule, ...] = (
    SPLIT_OVERLAP,
    TIME_GAP,
    LABEL_MEAN,
    INTERPOLATED_ROWS,
    SHARED_STATISTICS,
    SHARED_GROUPS,
    COPIED_ROWS,
    STRONG_FEATURE,
    ONE_CLASS_VALUE,
    DOMINANT_FEATURE,
    TELLING_PAIR,
    TELLING_ORDER,
    SNAPSHOT_COLUMN,
    ROLE_JUMP,
)
