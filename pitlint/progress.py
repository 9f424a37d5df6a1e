"""Progress of long jobs, on standard error."""

from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(description: str, total: float) -> "tqdm[NoReturn]":
    """A bar that appears only on a terminal, and only once the job has taken a second."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(desc=description, total=total, delay=1, leave=False, disable=None, bar_format=layout)
