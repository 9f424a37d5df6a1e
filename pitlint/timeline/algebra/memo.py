"""A cache for closures made by the thousand, where `functools.cache` costs more to set up than it saves."""

from collections.abc import Callable, Hashable
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


def memo(compute: Callable[[Key], Result]) -> Callable[[Key], Result]:
    results: dict[Key, Result] = {}

    def remembered(key: Key) -> Result:
        if key not in results:
            results[key] = compute(key)
        return results[key]

    return remembered
