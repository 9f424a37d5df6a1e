"""A mistyped sample time makes every bound look missing, so it is ruled out before anything acts on that."""

from pathlib import Path

from pitlint.config import Config
from pitlint.errors import no_column


def require_sample_time(config: Config, text: str) -> None:
    """Hold a sample time that the SQL never names against the samples' file, if that is at hand."""
    table, time, path = config.samples.table, config.samples.time, config.samples.path
    if not (table and time and path and Path(path).exists()) or time.lower() in text.lower():
        return
    from pitlint.engines.duck import DuckEngine
    from pitlint.engines.quoting import identifier

    with DuckEngine(config) as engine:
        columns = engine.columns(identifier(*table.split(".")))
    if time.lower() not in map(str.lower, columns):
        raise no_column(f"`{table}`", time, columns)
