"""Text files as DuckDB can read them in parallel: uncompressed, and in UTF-8."""

import codecs
import shutil
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from pitlint.engines.reading.locating import COMPRESSIONS
from pitlint.errors import PitlintError
from pitlint.files import encoding_of

_BLOCK = 1 << 20


def as_utf8(path: Path, encoding: str | None, new_file: Callable[[], Path]) -> Path:
    """The file itself if it will do, else a copy."""
    plain = _decompressed(path, new_file()) if path.suffix.lower() in COMPRESSIONS else path
    with plain.open("rb") as file:
        encoding = encoding or encoding_of(file, str(path))
    try:
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig", "ascii"):
            return plain
        copy = new_file()
        with (
            plain.open(encoding=encoding, newline="") as old,
            copy.open("w", encoding="utf-8", newline="") as new,
        ):
            shutil.copyfileobj(old, new, _BLOCK)
    except (LookupError, UnicodeError) as error:
        raise not_text(path, encoding) from error
    return copy


def not_text(path: Path, encoding: str) -> PitlintError:
    return PitlintError(f"{path} is not all {encoding} text. Name its encoding with `encoding` (--encoding).")


def _decompressed(path: Path, copy: Path) -> Path:
    try:
        with _open_compressed(path) as packed, copy.open("wb") as plain:
            shutil.copyfileobj(packed, plain, _BLOCK)
    except Exception as error:  # Each library has errors of its own.
        raise PitlintError(f"Cannot decompress {path}: {error}") from error
    return copy


def _open_compressed(path: Path) -> IO[bytes] | BufferedIOBase:
    import bz2
    import gzip
    import lzma
    import zipfile

    match path.suffix.lower():
        case ".gz":
            return gzip.open(path)
        case ".bz2":
            return bz2.open(path)
        case ".xz":
            return lzma.open(path)
        case ".zip":
            archive = zipfile.ZipFile(path)
            names = [
                name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"
            ]
            if len(names) != 1:
                raise ValueError(f"it holds {len(names)} files, and a table must be one.")
            return archive.open(names[0])
    import pyarrow as pa

    stream: IO[bytes] = pa.input_stream(path, compression="zstd")
    return stream
