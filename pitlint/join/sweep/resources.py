"""The memory and the threads that a build may use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import pyarrow as pa

from pitlint.engines.duck import DuckEngine
from pitlint.engines.sandbox import explained
from pitlint.errors import PitlintError

In = TypeVar("In")
Out = TypeVar("Out")
_LIBRARIES = 200_000_000
"""What Python and the libraries take before any data is read."""
_LEAST = 380_000_000
_PER_THREAD = 250_000_000
_BATCH_ROWS = 2**17
_MEMORY_PER_WIDE_ROW = 2**17
"""With this much for each row of a batch, rows of several kilobytes still fit."""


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
        if alone:
            pa.default_memory_pool().release_unused()
        engine.rows(f"SET memory_limit = '{int(self.memory * (0.8 if alone else 0.2))}B'")

    @contextmanager
    def reading(self, engine: DuckEngine, *, wide: bool) -> Iterator[None]:
        """DuckDB holds whole pages of a file's texts, so it borrows the idle blocks' share."""
        if wide:
            pa.default_memory_pool().release_unused()
        engine.rows(f"SET memory_limit = '{int(self.memory * (0.6 if wide else 0.2))}B'")
        yield
        if wide:
            self.allow_duckdb(engine, alone=False)

    def stream(self, engine: DuckEngine, query: str, *, wide: bool) -> Iterator[pa.RecordBatch]:
        """An empty batch, then the rows. Wide ones are copied, as DuckDB counts a batch while it is held."""
        size = min(_BATCH_ROWS, int(self.memory // _MEMORY_PER_WIDE_ROW) + 256) if wide else _BATCH_ROWS
        with explained():
            reader = engine.connection.sql(query).to_arrow_reader(size)
            yield pa.RecordBatch.from_arrays(
                [pa.nulls(0, f.type) for f in reader.schema], schema=reader.schema
            )
            try:
                for rows in reader:
                    yield pa.concat_batches([rows]) if wide else rows
            except (OSError, pa.ArrowException) as error:
                if "INTERRUPT" in str(error):
                    raise KeyboardInterrupt from error
                raise PitlintError(f"DuckDB: {str(error).splitlines()[0]}") from error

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
