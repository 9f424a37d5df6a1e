"""A script or notebook as one Python module, with the way back to positions in its file."""

import ast
import re
import warnings
from bisect import bisect_right
from contextlib import suppress
from typing import NamedTuple

from pitlint.errors import PitlintError
from pitlint.python.notebooks import code_cells
from pitlint.sourcemap import Mapped

_LINE_END = re.compile(r"\r\n?|\n")
_FOREIGN_CELL = re.compile(r"\s*%(%(?!time|capture|prun)|(sql|md|sh|scala|r|fs)\b)")
_TIMED_STATEMENT = re.compile(r"^([ \t]*)%time(?= +\S)", re.MULTILINE)
_SHELL_OR_MAGIC = re.compile(
    r"""^(?P<lead>[ \t]*+(?:[\w., ]++=[ \t]*)?)
        (?P<command>
            (?: !(?!=) | %%?[a-zA-Z] | ^%\ [a-zA-Z] | \?+\w | [\w.]+\?+[ \t]*\r?$
              | (?:pip|conda)\ install\  | (?:cd|ls|cat)\ +[\w/~.'"-] )
            (?:\\\r?\n|[^\r\n])*
        )""",
    re.MULTILINE | re.VERBOSE,
)


class Place(NamedTuple):
    line: int
    column: int
    end_line: int
    end_column: int


class _Line(NamedTuple):
    cell: Mapped
    start: int
    text: str


class Source:
    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self.statements: list[ast.stmt] = []
        self._file_lines = _line_starts(text)
        self._lines: list[_Line] = []
        if path.lower().endswith(".ipynb"):
            for cell in code_cells(text, path):
                if cell.language.startswith(("python", "pyspark")) and not _FOREIGN_CELL.match(
                    cell.code.text
                ):
                    self._add(cell.code)
        else:
            self._add(Mapped(text))

    def place(self, node: ast.expr) -> Place:
        start = self._position(node.lineno, node.col_offset, is_end=False)
        return Place(
            *start, *self._position(node.end_lineno or node.lineno, node.end_col_offset or 0, is_end=True)
        )

    def _add(self, cell: Mapped) -> None:
        before, starts = len(self._lines), _line_starts(cell.text)
        self._lines += map(_Line, [cell] * len(starts), starts, _LINE_END.split(cell.text))
        try:
            module = _parse(cell.text)
        except SyntaxError as error:
            line, _ = self._position(min(before + (error.lineno or 1), len(self._lines)), 0, is_end=False)
            raise PitlintError(f"{self.path}:{line} is not valid Python: {error.msg}.") from error
        except (ValueError, MemoryError) as error:
            raise PitlintError(f"{self.path} is not valid Python: {error or 'nested too deeply'}.") from error
        self.statements += ast.increment_lineno(module, before).body

    def _position(self, line_number: int, byte: int, *, is_end: bool) -> tuple[int, int]:
        line = self._lines[line_number - 1]
        offset = line.start + len(line.text.encode(errors="replace")[:byte].decode(errors="ignore"))
        if is_end:
            offset = line.cell.origin(offset - 1, offset).end
        else:
            offset = line.cell.origin(offset, min(offset + 1, len(line.cell.text))).start
        number = bisect_right(self._file_lines, offset)
        return number, offset - self._file_lines[number - 1] + 1


def _parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # about the user's escape sequences
        with suppress(SyntaxError):
            return ast.parse(code)
        code = _without_magics(code)
        with suppress(SyntaxError):  # IPython accepts a cell that is indented as a whole
            return ast.increment_lineno(ast.parse(f"if 1:\n{code}"), -1)
        return ast.parse(code)


def _without_magics(code: str) -> str:
    """IPython's extra syntax made inert, with every other character left where it was."""
    code = _TIMED_STATEMENT.sub(r"\1if 1:", code)
    return _SHELL_OR_MAGIC.sub(lambda magic: magic["lead"] + "0" + "\n" * magic["command"].count("\n"), code)


def _line_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in _LINE_END.finditer(text))]
