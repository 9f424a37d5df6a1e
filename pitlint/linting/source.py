"""A text to lint."""

from bisect import bisect_right
from functools import cached_property
from pathlib import Path

from pitlint.config.project import absolute, shortened, shown
from pitlint.files import read_text
from pitlint.linting.rules import Place
from pitlint.report.excerpt import LINE_END
from pitlint.sourcemap import Mapped


class Source:
    """`path` decides the config and the language; the text need not be what is saved there."""

    def __init__(self, text: str, path: Path | None = None) -> None:
        self.text = text
        self.path = absolute(path) if path else None
        self.name = shown(path) if path else "<text>"

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls(read_text(shortened(path)).text, path)

    def parts(self) -> list[Mapped]:
        """The stretches that hold code and comments: the whole text, or a notebook's cells."""
        if not self.name.lower().endswith(".ipynb"):
            return [Mapped(self.text)]
        from pitlint.python.notebooks import code_cells

        return [cell.code for cell in code_cells(self.text, self.name)]

    def place(self, start: int, end: int) -> Place:
        return (*self._position(start), *self._position(end))

    def at(self, place: Place) -> str:
        line, column, end_line, end_column = place
        if not 0 < line <= max(line, end_line) <= len(starts := self._line_starts):
            return ""
        return self.text[starts[line - 1] + column - 1 : starts[max(line, end_line) - 1] + end_column - 1]

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]
