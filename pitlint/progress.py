"""Progress of long jobs, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class Bar(Protocol):
    n: float

    def update(self, n: float = 1) -> object: ...


class _Unseen:
    n: float = 0

    def update(self, n: float = 1) -> None:
        self.n += n


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Bar]:
    """A bar that appears only on a terminal, and only once the job has taken a second."""
    if not sys.stderr.isatty():
        # Importing tqdm takes as long as linting a file.
        yield _Unseen()
        return
    from tqdm import tqdm

    with tqdm(desc=description, total=total, delay=1, leave=False, bar_format=_LAYOUT) as bar:
        yield bar
