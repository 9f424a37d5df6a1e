"""Reading users' text files."""

from __future__ import annotations

import codecs
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pitlint.errors import PitlintError

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

AnyPath = str | os.PathLike[str]
MAX_TEXT_BYTES = 10_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_BYTE_ORDERS = {codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}


class Text(NamedTuple):
    """A file's characters, line ends untouched, and what it takes to write them back the same way."""

    text: str
    encoding: str = "utf_8"
    bom: bool = False


def decode(data: bytes, name: str) -> Text:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = max(matches, key=_preference, default=None)
    if match is None:
        raise PitlintError(f"{name} is not text in UTF-8, UTF-16, GB18030 or Windows-1252.")
    encoding = _BYTE_ORDERS[data[:2]] if match.encoding == "utf_16" else match.encoding
    return Text(str(match), encoding, match.bom)


def _preference(match: CharsetMatch) -> tuple[bool, bool]:
    """The library ranks by how natural a text reads, which can put mojibake above valid UTF-8."""
    text = str(match)
    return "\0" not in text and (" " in text or "\n" in text), match.encoding == "utf_8"


def encode(text: Text) -> bytes:
    """The inverse of `decode`, byte for byte."""
    try:
        return ("\ufeff" * text.bom + text.text).encode(text.encoding)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise PitlintError(f"{character!r} cannot be written in {text.encoding}.") from error


def read_text(path: Path) -> Text:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise PitlintError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_TEXT_BYTES:
        raise PitlintError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 1_000_000} MB.")
    return decode(data, str(path))
