"""The findings in Python training code."""

from pitlint.findings import Rule

FIT_BEFORE_SPLIT = Rule("PIT301", "fit-before-split", "preprocessing")
FIT_OUTSIDE_FOLDS = Rule("PIT302", "fit-outside-folds", "preprocessing")
FIT_ON_TEST = Rule("PIT303", "fit-on-test", "preprocessing")
LABEL_MEAN = Rule("PIT304", "label-mean", "target-encoding")
SHUFFLED_SPLIT = Rule("PIT305", "shuffled-split", "time")
TUNED_ON_TEST = Rule("PIT306", "tuned-on-test", "preprocessing")

RULES = (FIT_BEFORE_SPLIT, FIT_OUTSIDE_FOLDS, FIT_ON_TEST, LABEL_MEAN, SHUFFLED_SPLIT, TUNED_ON_TEST)
