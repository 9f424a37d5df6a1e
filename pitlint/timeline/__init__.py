"""A type checker for time: when each value of a query becomes known. It knows nothing of rules."""

from pitlint.timeline.analysis import Analysis, analyse

__all__ = ["Analysis", "analyse"]
