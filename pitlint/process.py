"""What pitlint asks of the process that it runs in."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

is_own = False
"""Whether the process is the `pitlint` command, and not a program that imports it."""
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def cleaning_up() -> Iterator[None]:
    """A signal that would end the process first unwinds the block, so that no temporary file stays."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in ENDING_SIGNALS if is_main and signal.getsignal(number) is signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second one must not cut the cleaning short.
            raise KeyboardInterrupt

    for number in taken:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
