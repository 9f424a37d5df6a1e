"""What `fix` returns."""

from difflib import unified_diff

from msgspec import Struct

from pitlint.findings import Finding, Status
from pitlint.report.excerpt import LINE_END
from pitlint.rewrite.fixing import Unfixed


class FixResult(Struct, frozen=True, kw_only=True):
    path: str
    original: str
    text: str
    """The whole corrected file."""
    status: Status
    """What lint says of `text`."""
    fixed: list[Finding] = []
    """The findings that are gone, placed in `original`."""
    left: list[Unfixed] = []
    """The errors and warnings that remain, placed in `text`."""
    verified: bool | None = None
    """Whether a replay of `text` found no leak beyond those in `left`; None if there was no replay."""
    written: bool = False

    @property
    def is_withheld(self) -> bool:
        """Text that went partly unchecked, or that failed its replay, is never written."""
        return self.status == "unanalysed" or self.verified is False

    @property
    def changed(self) -> bool:
        return self.text != self.original

    @property
    def diff(self) -> str:
        """A unified diff that `git apply` and `patch -p1` accept."""
        name = self.path.lstrip("/")
        lines = unified_diff(_lines(self.original), _lines(self.text), f"a/{name}", f"b/{name}")
        return "".join(
            line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n"
            for line in lines
        )

    def exit_status(self) -> int:
        """2 when something went unchecked, else 1 when a finding is left or the file was changed."""
        return 2 if self.status == "unanalysed" else int(bool(self.left) or self.written)


def _lines(text: str) -> list[str]:
    starts = [0, *(found.end() for found in LINE_END.finditer(text))]
    return [text[a:b] for a, b in zip(starts, [*starts[1:], len(text)], strict=True) if a < b]
