"""One config model for every command."""

from pitlint.config.loading import resolve_config
from pitlint.config.model import Config, Samples, Table, same_table
from pitlint.config.options import Options
from pitlint.config.sources import TableSource

__all__ = ["Config", "Options", "Samples", "Table", "TableSource", "resolve_config", "same_table"]
