"""Cutting large inputs down to the rows that the checked samples need.

A subset must give the same rows as the full data, and a leak found on it is confirmed on the full data.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from pitlint.engines.quoting import identifier
from pitlint.errors import PitlintError
from pitlint.replay.anchors import SampleTable, held
from pitlint.replay.checkpoints import Checkpoint
from pitlint.replay.replayer import Inputs, Replayer


def narrowed(
    replayer: Replayer,
    whole: Inputs,
    checkpoints: Sequence[Checkpoint],
    gives_same_rows: Callable[[Inputs], bool],
) -> Inputs:
    anchor = replayer.anchor
    if not isinstance(anchor, SampleTable):
        return whole
    sample_table = next(
        (name for name, table in replayer.backend.tables.items() if table is anchor.relation), None
    )
    if len(checkpoints) == anchor.times:
        # Every sample is checked, so there is no row to cut, but each replay can try its own samples alone.
        return Inputs(whole.views, sample_table) if sample_table else whole
    for inputs in _subsets(replayer, anchor, sample_table, whole, checkpoints):
        try:
            if gives_same_rows(inputs):
                return inputs
        except PitlintError:
            continue  # The script needs rows that the subset lacks.
    return whole


def _subsets(
    replayer: Replayer,
    anchor: SampleTable,
    sample_table: str | None,
    whole: Inputs,
    checkpoints: Sequence[Checkpoint],
) -> Iterator[Inputs]:
    """The smallest first. `sample_table` is the input that holds the samples, if one does."""
    backend = replayer.backend
    checked = backend.keep(f"SELECT * FROM {anchor.relation.view} WHERE {held(anchor.time, checkpoints)}")
    by_key = dict(whole.views)
    keys = _keys(replayer, anchor)
    for name, relation in backend.tables.items():
        types = {key: relation.columns.get(relation.find(key) or "") for key in keys}
        if key := next((key for key in keys if types[key] == anchor.relation.columns[key]), None):
            column = identifier(relation.require(key))
            wanted = f"{column} IN (SELECT {identifier(key)} FROM {checked})"
            by_key[name] = backend.keep(f"SELECT * FROM {relation.view} WHERE {wanted}")
    if sample_table:
        yield Inputs({**by_key, sample_table: checked}, sample_table)
    if by_key != whole.views:
        yield Inputs(by_key)
        if sample_table and len(by_key) > 1:
            yield Inputs({**whole.views, sample_table: checked}, sample_table)


def _keys(replayer: Replayer, anchor: SampleTable) -> list[str]:
    """The declared keys, or else the samples' columns on which the script joins."""
    if declared := replayer.backend.config.samples.keys:
        return [column for key in declared if (column := anchor.relation.find(key))]
    script = "\n".join(replayer.backend.statements)
    joined = r'\b{0}"?\s*=\s*\S*\b{0}\b|\b(?:USING\s*\(|PARTITION\s+BY)\s*\S*\b{0}\b'
    return [
        key
        for key in anchor.relation.columns
        if re.search(joined.format(re.escape(key)), script, re.IGNORECASE)
    ]
