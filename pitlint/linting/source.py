"""A text to lint."""

from pathlib import Path

from pitlint.config.project import absolute, shortened, shown
from pitlint.files import read_text
from pitlint.findings import Lines, Place
from pitlint.sourcemap import Mapped


class Source:
    """`path` decides the config and the language; the text need not be what is saved there."""

    def __init__(self, text: str, path: Path | None = None) -> None:
        self.text = text
        self.path = absolute(path) if path else None
        self.name = shown(path) if path else "<text>"
        self.lines = Lines(text)

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls(read_text(shortened(path)).text, path)

    def parts(self) -> list[Mapped]:
        """The stretches that hold code and comments: the whole text, or a notebook's cells."""
        if not self.name.lower().endswith(".ipynb"):
            return [Mapped(self.text)]
        from pitlint.python.source import read_python

        return [cell.code for cell in read_python(self.text, self.name).cells]

    def at(self, place: Place) -> str:
        line, column, end_line, end_column = place
        if not 0 < line <= max(line, end_line) <= len(starts := self.lines.starts):
            return ""
        return self.text[starts[line - 1] + column - 1 : starts[max(line, end_line) - 1] + end_column - 1]
