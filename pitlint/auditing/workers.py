"""Using every core. NumPy, Arrow and XGBoost release the interpreter lock, so threads are enough."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
_ROWS_AT_ONCE = 30_000_000


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item], rows: int = 1) -> list[Result]:
    """A job holds a few arrays of `rows` values, so a long table gets fewer threads."""
    with ThreadPoolExecutor(max(1, min(pa.cpu_count(), _MOST_THREADS, _ROWS_AT_ONCE // rows))) as pool:
        return list(pool.map(job, items))
