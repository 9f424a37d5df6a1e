"""What a replay can find."""

from pitlint.replay.wording import CHANGED_ROWS, CHANGED_VALUE, NONDETERMINISTIC
from pitlint.replay.wording import NOT_REPLAYED as NOT_REPLAYED

RULES = (CHANGED_VALUE, CHANGED_ROWS, NONDETERMINISTIC, NOT_REPLAYED)
