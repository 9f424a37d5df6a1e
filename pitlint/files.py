"""Reading users' text files, and writing without ever leaving half a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pitlint.errors import PitlintError

MAX_TEXT_BYTES = 10_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]


class Text(NamedTuple):
    """A file's characters, line ends untouched, and what it takes to write them back the same way."""

    text: str
    encoding: str = "utf_8"
    bom: bool = False


def decode(data: bytes, name: str) -> Text:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    if match is None:
        raise PitlintError(f"{name} is not text in UTF-8, UTF-16, GB18030 or Windows-1252.")
    return Text(str(match), match.encoding, match.bom)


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
        scratch.touch(exist_ok=False)
        try:
            yield scratch
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PitlintError(f"Cannot write {path}: {error.strerror or error}.") from error
