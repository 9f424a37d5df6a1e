"""The memory and the threads that a build may use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from pitlint.engines.duck import DuckEngine
from pitlint.errors import PitlintError

In = TypeVar("In")
Out = TypeVar("Out")
_LIBRARIES = 200_000_000
"""What Python and the libraries take before any data is read."""
_LEAST = 380_000_000
_PER_THREAD = 250_000_000


class Resources(NamedTuple):
    memory: float
    """Bytes for data. The shares below leave a fifth for what the allocators hold back."""
    threads: int

    @classmethod
    def of(cls, engine: DuckEngine) -> "Resources":
        """What the engine was given: by default, most of the machine."""
        settings = "parse_formatted_bytes(current_setting('memory_limit')), current_setting('threads')"
        limit, threads = (int(str(value)) for value in engine.rows(f"SELECT {settings}")[0])
        if limit < _LEAST:
            raise PitlintError("The memory limit must be at least 400MB.")
        memory = limit - _LIBRARIES
        return cls(memory, max(1, min(threads, memory // _PER_THREAD)))

    def allow_duckdb(self, engine: DuckEngine, *, alone: bool) -> None:
        engine.rows(f"SET memory_limit = '{int(self.memory * (0.8 if alone else 0.2))}B'")

    @property
    def for_samples(self) -> float:
        return self.memory * 0.3

    @property
    def for_partitions(self) -> float:
        return self.memory * 0.1

    @property
    def for_blocks(self) -> float:
        return self.memory * 0.2

    def map(self, work: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:
        """In parallel and in order, never far ahead of the caller. NumPy and Arrow release the GIL."""
        pool = ThreadPoolExecutor(self.threads)
        running: deque[Future[Out]] = deque()
        try:
            for item in items:
                running.append(pool.submit(work, item))
                if len(running) > 2 * self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
