"""A Jupyter notebook's code cells, with the way back to positions in its file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pitlint.errors import PitlintError
from pitlint.sourcemap import Mapped, Part, Span, quotation

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"(\s*:)?')
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.")


class Cell(NamedTuple):
    number: int
    """From 1, counting every kind of cell."""
    code: Mapped
    """`code.text` is the source; `code.origin(start, end)` is a span of the notebook's file."""
    language: str


def code_cells(text: str, path: str) -> list[Cell]:
    literals: list[Span] = []

    def numbered(string: re.Match[str]) -> str:
        if string[1]:
            return string[0]
        literals.append(Span(string.start() + 1, string.end() - 1))
        return f'"{len(literals) - 1}"'

    # `json` tells no positions, so the notebook is read a second time with its strings numbered.
    try:
        notebook, outline = json.loads(text), json.loads(_STRING.sub(numbered, text))
        file, language = Mapped(text), _language(notebook)
        return [
            Cell(number, quotation(file, _content(text, [literals[int(n)] for n in _lines(shape)])), language)
            for number, (cell, shape) in enumerate(zip(notebook["cells"], outline["cells"], strict=True), 1)
            if cell["cell_type"] == "code"
        ]
    except json.JSONDecodeError as error:
        raise PitlintError(f"{path} is not a notebook: {error.msg} on line {error.lineno}.") from error
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise PitlintError(f"{path} is not a notebook in format 4.") from error


def _language(notebook: Any) -> str:
    metadata = notebook.get("metadata", {})
    databricks = metadata.get("application/vnd.databricks.v1+notebook", {})
    return str(
        databricks.get("language") or metadata.get("kernelspec", {}).get("language") or "python"
    ).lower()


def _lines(cell: Any) -> list[str]:
    source = cell.get("source", [])
    return [source] if isinstance(source, str) else list(source)


def _content(text: str, lines: list[Span]) -> Iterator[Part]:
    for position, end in lines:
        for escape in _ESCAPE.finditer(text, position, end):
            yield Part(position, escape.start())
            yield Part(*escape.span(), json.loads(f'"{escape[0]}"'))
            position = escape.end()
        yield Part(position, end)
