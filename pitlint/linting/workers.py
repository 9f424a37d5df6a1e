"""Spreading files over cores, when there is enough work to pay for the processes."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pitlint.config.project import shown
from pitlint.linting.outcome import FileOutcome, failed
from pitlint.process import ENDING_SIGNALS

Task = Callable[[Path], FileOutcome]

_BYTES_PER_WORKER = 40_000
_BATCHES_PER_WORKER = 8
_task: Task


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def outcomes(task: Task, paths: Sequence[Path], jobs: int | None) -> Iterator[tuple[Path, FileOutcome]]:
    """`task` for each path, in any order. With `jobs` None, use other processes only if they can fork."""
    # A process that starts afresh would run the caller's script again.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    sizes = {path: _size(path) for path in paths}
    wanted = jobs or (available_cores() if can_fork else 1)
    workers = min(wanted, len(paths), sum(sizes.values()) // _BYTES_PER_WORKER)
    if workers < 2:
        return ((path, task(path)) for path in paths)
    largest_first = sorted(paths, key=sizes.__getitem__, reverse=True)
    return _pooled(task, largest_first, workers, "fork" if can_fork else "spawn")


def _pooled(task: Task, paths: list[Path], workers: int, method: str) -> Iterator[tuple[Path, FileOutcome]]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    count = min(len(paths), workers * _BATCHES_PER_WORKER)
    batches = [paths[start::count] for start in range(count)]
    pool = ProcessPoolExecutor(workers, get_context(method), _start_worker, (task,))
    done = 0
    try:
        for results in pool.map(_run_batch, batches):
            yield from zip(batches[done], results, strict=True)
            done += 1
    except BrokenProcessPool:
        lost = (path for batch in batches[done:] for path in batch)
        yield from ((path, failed(shown(path), "A worker process died. Try --jobs 1.")) for path in lost)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(task: Task) -> None:
    global _task
    _task = task
    for number in (signal.SIGINT, *ENDING_SIGNALS):
        signal.signal(number, signal.SIG_DFL)  # It ends a worker without a traceback.


def _run_batch(paths: list[Path]) -> list[FileOutcome]:
    return [_task(path) for path in paths]


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
