"""A splitter and an encoder for scikit-learn that respect time."""

from pitlint.remedies.encoding import PastTargetEncoder
from pitlint.remedies.splitting import TimeSplit

__all__ = ["PastTargetEncoder", "TimeSplit"]
