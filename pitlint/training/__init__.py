"""Leaks in Python training code, found by following which rows each value was learned from."""

from pitlint.training.review import CodeReview, check_code, review_code

__all__ = ["CodeReview", "check_code", "review_code"]
