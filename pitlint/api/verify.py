"""`pitlint.verify`."""

from pathlib import Path

from pitlint.config import resolve_config
from pitlint.config.project import shown
from pitlint.engines.duck import DuckEngine
from pitlint.files import read_text
from pitlint.replay.verifying import replay


def verify(
    path=None,
    *,
    text=None,
    tables=None,
    cutoffs=None,
    seed=0,
    impact=False,
    engine=None,
    memory_limit=None,
    **options,
):
    file = None if path is None else Path(path)
    text = read_text(file).text if text is None else text
    config = resolve_config(file, options, text)
    with DuckEngine(config, tables, memory_limit) as opened:
        return replay(
            opened, text, config, path=shown(file) if file else "<text>", cutoffs=cutoffs, seed=seed
        )
