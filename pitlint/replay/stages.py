"""The former name of `backends`."""

from pitlint.replay.backends import DuckBackend

DuckStage = DuckBackend
