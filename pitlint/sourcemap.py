"""Text made from other text, with the way back."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct


class Span(NamedTuple):
    """Character offsets into the file as written; `end` is exclusive."""

    start: int
    end: int


class Problem(Struct, frozen=True):
    """A part of the file that may hold a query and could not be read."""

    span: Span
    message: str


class Part(NamedTuple):
    """A stretch of text, and what stands in its place if it is not copied."""

    start: int
    end: int
    replacement: str | None = None


class Piece(NamedTuple):
    start: int
    end: int
    origin: Span
    copied: bool
    editable: bool


class Mapped:
    """A text, and for each piece of it the place in `source` that it came from."""

    def __init__(self, text: str, source: Mapped | None = None, pieces: list[Piece] | None = None) -> None:
        self.text = text
        self._source = source
        self._pieces = pieces or []
        self._starts = [piece.start for piece in self._pieces]

    def origin(self, start: int, end: int) -> Span:
        """Where `text[start:end]` stands in the file. Generated text maps to the whole of what made it."""
        if self._source is None:
            return Span(start, end)
        pieces = self._covering(start, end)
        if not pieces:
            return self._source.origin(0, 0)
        parts = [_clipped(piece, start, end) for piece in pieces]
        return self._source.origin(min(part.start for part in parts), max(part.end for part in parts))

    def is_verbatim(self, start: int, end: int) -> bool:
        """Whether replacing the origin of `text[start:end]` would change that text and no other."""
        if self._source is None:
            return True
        pieces = self._covering(start, end)
        if not pieces or any(not piece.editable or self._uses[piece.origin] > 1 for piece in pieces):
            return False
        if any(not piece.copied and (piece.start < start or piece.end > end) for piece in pieces):
            return False
        parts = [_clipped(piece, start, end) for piece in pieces]
        unbroken = all(left.end == right.start for left, right in pairwise(parts))
        return unbroken and self._source.is_verbatim(parts[0].start, parts[-1].end)

    def locate(self, span: Span) -> Span | None:
        """The part of this text that a span of the file became; None if either end was not rendered."""
        inner = self._source.locate(span) if self._source else span
        if inner is None or self._source is None:
            return inner
        starts = [at for piece in self._pieces if (at := _image(piece, inner.start)) is not None]
        ends = [at for piece in self._pieces if (at := _image(piece, inner.end)) is not None]
        if not starts or not ends:
            return None
        return (
            Span(starts[0], starts[0])
            if inner.start == inner.end
            else Span(starts[-1], max(ends[0], starts[-1]))
        )

    def _covering(self, start: int, end: int) -> list[Piece]:
        first = max(bisect_right(self._starts, start) - 1, 0)
        return self._pieces[first : max(bisect_left(self._starts, end), first + 1)]

    @cached_property
    def _uses(self) -> Counter[Span]:
        return Counter(piece.origin for piece in self._pieces)


class Builder:
    """Writes a new text piece by piece."""

    def __init__(self, source: Mapped) -> None:
        self._source = source
        self._parts: list[str] = []
        self._pieces: list[Piece] = []
        self._length = 0

    def copy(self, start: int, end: int, editable: bool = True) -> None:
        self._append(self._source.text[start:end], Span(start, end), True, editable)

    def put(self, text: str, start: int, end: int, editable: bool = True) -> None:
        """Write `text` in place of `source.text[start:end]`."""
        self._append(text, Span(start, end), False, editable)

    def build(self) -> Mapped:
        return Mapped("".join(self._parts), self._source, self._pieces)

    def _append(self, text: str, origin: Span, copied: bool, editable: bool) -> None:
        if text:
            self._parts.append(text)
            self._pieces.append(Piece(self._length, self._length + len(text), origin, copied, editable))
            self._length += len(text)


def quotation(source: Mapped, parts: Iterable[Part]) -> Mapped:
    """The content of strings in `source`. It is not editable, since new text would have to be escaped."""
    builder = Builder(source)
    for start, end, replacement in parts:
        if replacement is None:
            builder.copy(start, end, editable=False)
        else:
            builder.put(replacement, start, end, editable=False)
    return builder.build()


def _clipped(piece: Piece, start: int, end: int) -> Span:
    if not piece.copied:
        return piece.origin
    shift = piece.origin.start - piece.start
    return Span(
        min(max(start, piece.start), piece.end) + shift, max(min(end, piece.end), piece.start) + shift
    )


def _image(piece: Piece, offset: int) -> int | None:
    if piece.copied and piece.origin.start <= offset <= piece.origin.end:
        return piece.start + offset - piece.origin.start
    return piece.start if offset == piece.origin.start else piece.end if offset == piece.origin.end else None
