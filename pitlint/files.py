"""Reading users' text files, and writing without ever leaving half a file."""

from __future__ import annotations

import codecs
import math
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path`, with its mode, once the block has finished."""
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        if mode is not None and not mode & 0o222:
            raise PitlintError(f"Cannot write {path}: it is read-only.")
        scratch.touch(0o666 if mode is None else 0o600, exist_ok=False)
        try:
            yield scratch
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
            if mode is not None:
                scratch.chmod(mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PitlintError(f"Cannot write {path}: {error.strerror or error}.") from error
