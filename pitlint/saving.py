"""Writing a file without ever leaving half of it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pitlint.errors import PitlintError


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
