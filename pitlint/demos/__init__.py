"""`pitlint.demo`: stories that run on bundled or generated data."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Literal, overload

from pitlint.errors import PitlintError
from pitlint.process import cleaning_up

if TYPE_CHECKING:
    from pitlint.demos.seven_leaks import LoansAudit
    from pitlint.demos.story import Story

Show = Callable[[str], object]


@overload
def demo(
    folder: str | PathLike[str] | None = None,
    *,
    seven_leaks: Literal[False] = False,
    show: Show | None = None,
) -> "Story": ...
@overload
def demo(*, seven_leaks: Literal[True], show: Show | None = None) -> "list[LoansAudit]": ...
@overload
def demo(
    folder: str | PathLike[str] | None = None, *, seven_leaks: bool, show: Show | None = None
) -> "Story | list[LoansAudit]": ...
@cleaning_up()
def demo(
    folder: str | PathLike[str] | None = None, *, seven_leaks: bool = False, show: Show | None = None
) -> "Story | list[LoansAudit]":
    """Write the flights project into a new folder, then lint, fix, replay, build and score it.

    With `seven_leaks`, audit generated loans with each source of leakage planted, and write nothing.
    `show=print` tells the story as it runs.
    """
    show = show or (lambda text: None)
    if not seven_leaks:
        from pitlint.demos.project import write_project
        from pitlint.demos.story import tell

        return tell(write_project(folder), show)
    if folder is not None:
        raise PitlintError("The seven-leaks demo writes no files, so it takes no folder.")
    from pitlint.demos.seven_leaks import compare

    return compare(show)
