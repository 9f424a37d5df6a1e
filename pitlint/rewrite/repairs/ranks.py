"""Windows over samples that no frame can limit to what was known: ranks, quantiles, the last few labels.

- SELECT sample_id, RANK() OVER (ORDER BY merchant_id) AS r
- FROM samples
+ SELECT sample_id, RANK() OVER (PARTITION BY s.event_time ORDER BY merchant_id) AS r
+ FROM (SELECT DISTINCT event_time FROM samples) AS s
+ RIGHT JOIN samples ON samples.event_time <= s.event_time
+ QUALIFY samples.event_time IS NOT DISTINCT FROM s.event_time
"""

from msgspec.structs import replace
from sqlglot import exp

from pitlint.availability import label_stamp
from pitlint.durations import ZERO
from pitlint.rewrite.anchoring import samples
from pitlint.rewrite.anchoring.join_sample_times import join_sample_times, partition_by
from pitlint.rewrite.anchoring.keys import splits
from pitlint.rewrite.anchoring.sample_time import as_time
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.rewrite.repairs.repair import Repair
from pitlint.sql.structure import merges_rows, own_windows, select_of


def over_earlier_samples(repair: Repair, window: exp.Window) -> None:
    """Compute the windows for each time over the samples so far, and keep that time's own rows."""
    draft, outline, select = repair.draft, repair.draft.outline, select_of(window)
    sample = samples.own_sample(outline, select)
    is_expressible = draft.queries.has_qualify and draft.queries.has_not_distinct
    if sample is None or merges_rows(select) or sample.position or not is_expressible:
        raise NoFixError(
            f"No frame limits `{draft.script.written(window.this)}` to what was known. "
            "Compute it in a join of the earlier samples."
        )
    name = samples.time_column(draft, sample)
    own = draft.column(sample, name)
    columns = [key.name for key in window.args.get("partition_by") or () if isinstance(key, exp.Column)]
    named = {key: (sample, one) for one in columns if (key := samples.sample_column(outline, sample, one))}
    keys = {key: column for key, column in named.items() if splits(outline, select, column)}
    draft.qualify(select, name, sample)
    alias, column = join_sample_times(draft, select, keys, own)
    time = f"{alias}.{draft.name(column)}"
    for each in own_windows(select):
        partition_by(draft, each, time)
    if repair.is_about_labels:
        known = replace(as_time(draft, time), offset=ZERO).known(own, label_stamp(draft.analysis.config))
        labels = (
            one
            for one in window.this.find_all(exp.Column)
            if draft.analysis.context.is_label(one.name.lower())
        )
        for label in labels:
            draft.wrap(label, f"CASE WHEN {known} THEN ", " END")
    draft.add_clause(select, "QUALIFY", f"{own} IS NOT DISTINCT FROM {time}")
