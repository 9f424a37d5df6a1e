"""Lines of a source file, with spans underlined."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pitlint.findings import Finding, Related
from pitlint.report.terminal import Paint, printable, width

_LONGEST_SPAN = 4
_LONGEST_LINE = 160
_LEAD_IN = 40


class Annotation(NamedTuple):
    place: Finding | Related
    label: str
    style: str
    character: str
    brief: bool
    """Whether to draw only the first line of the span."""


class _Underline(NamedTuple):
    start: int
    end: int
    mark: Annotation
    label: str


def excerpt(lines: Sequence[str], marks: Sequence[Annotation], margin: int, paint: Paint) -> Iterator[str]:
    """The marked lines in order, behind a margin that is `margin` digits wide."""
    underlines: dict[int, list[_Underline]] = {}
    for mark in marks:
        for number, underline in _underlines(lines, mark):
            underlines.setdefault(number, []).append(underline)
    empty = paint(f"{'':{margin}} |", "frame")
    previous = min(underlines, default=0)
    for number in sorted(underlines):
        if number == previous + 2 and len(lines[previous]) <= _LONGEST_LINE:
            yield _numbered(previous + 1, printable(lines[previous]), margin, paint)
        elif number > previous + 1:
            yield paint("...", "frame")
        previous = number
        for text, drawn in _pieces(lines[number - 1], underlines[number]):
            yield _numbered(number, printable(text), margin, paint)
            yield from (f"{empty} {_drawn(text, underline, paint)}" for underline in drawn)


def _numbered(number: int, text: str, margin: int, paint: Paint) -> str:
    return f"{paint(f'{number:{margin}} |', 'frame')} {text}".rstrip()


def _underlines(lines: Sequence[str], mark: Annotation) -> Iterator[tuple[int, _Underline]]:
    """One for each line of the span, but for the middle of a long one. The last carries the label."""
    place = mark.place
    last = place.line if mark.brief else min(max(place.end_line, place.line), len(lines))
    numbers: Sequence[int] = range(place.line, last + 1)
    if len(numbers) > _LONGEST_SPAN:
        numbers = [*numbers[:2], last]
    for number in numbers:
        text = lines[number - 1].rstrip()
        start = max(len(text) - len(text.lstrip()), place.column - 1 if number == place.line else 0)
        end = (
            place.end_column - 1
            if number == (place.end_line or place.line) and place.end_column
            else len(text)
        )
        if number == last or text:
            yield number, _Underline(start, max(end, start + 1), mark, mark.label * (number == last))


def _pieces(text: str, underlines: list[_Underline]) -> Iterator[tuple[str, list[_Underline]]]:
    """The line with its underlines; of a very long line, only the part around each."""
    if len(text) <= _LONGEST_LINE:
        yield text, underlines
        return
    for underline in underlines:
        start = max(underline.start - _LEAD_IN, 0)
        end = start + _LONGEST_LINE
        before, after = "..." * (start > 0), "..." * (end < len(text))
        shift = len(before) - start
        moved = underline._replace(start=underline.start + shift, end=min(underline.end, end) + shift)
        yield before + text[start:end] + after, [moved]


def _drawn(text: str, underline: _Underline, paint: Paint) -> str:
    start, end, mark, label = underline
    rule = mark.character * max(width(printable(text[start:end])), 1)
    return " " * width(printable(text[:start])) + paint(f"{rule} {printable(label)}".rstrip(), mark.style)
