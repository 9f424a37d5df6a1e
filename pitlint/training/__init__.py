"""Leaks in Python training code, found by following which rows each value was learned from."""

from typing import TYPE_CHECKING

__all__ = ["CodeReview", "check_code", "review_code"]

if TYPE_CHECKING:
    from pitlint.training.review import CodeReview, check_code, review_code
else:
    # Listing the rules must not load the interpreter.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from pitlint.training import review

        return getattr(review, name)
