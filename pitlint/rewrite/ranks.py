"""Ranks and quantiles among samples, which no frame can limit to the past."""

from sqlglot import exp

from pitlint.rewrite import samples
from pitlint.rewrite.case import Case
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.splitting import HAS_QUALIFY, join_sample_times, partition_by
from pitlint.rewrite.syntax import joins_of, merges_rows, own_windows, select_of


def among_the_past(case: Case, window: exp.Window) -> None:
    """Compute a query's windows for each sample time over the samples so far, and keep that time's own rows."""
    draft, select = case.draft, select_of(window)
    sample = samples.own_sample(draft.outline, select)
    is_plain = sample and not merges_rows(select) and not joins_of(select) and not case.is_about_labels
    if sample is None or not is_plain or draft.dialect not in HAS_QUALIFY:
        raise NoFixError(
            f"`{draft.script.written(window.this)}` takes no frame. Rank in a join of earlier samples."
        )
    name = samples.time_column(draft, sample)
    draft.qualify(select, name, sample)
    own = draft.column(sample, name)
    alias, column = join_sample_times(draft, select, {}, own)
    time = f"{alias}.{draft.name(column)}"
    for each in own_windows(select):
        partition_by(draft, each, time)
    draft.add_clause(select, "QUALIFY", f"{own} = {time}")
