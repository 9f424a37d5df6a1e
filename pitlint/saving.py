"""Writing a file without ever leaving half of it."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pitlint.errors import PitlintError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place, owner and mode of `path` once the block has finished.

    A hard link to the old file keeps the old content, since it may be an input.
    """
    with _beside(path) as (target, scratch):
        yield scratch
        if target.exists():
            _take_attributes(scratch, target)
        _swap(scratch, target)


def edit(path: Path, data: bytes) -> None:
    """Give a file new content, and keep its owner, mode and hard links."""
    with _beside(path) as (target, scratch):
        scratch.write_bytes(data)
        if target.stat().st_nlink == 1 and _take_attributes(scratch, target):
            _swap(scratch, target)
            return
        old = target.read_bytes()
        try:
            _overwrite(target, data)
        except BaseException:
            _overwrite(target, old)
            raise


@contextmanager
def _beside(path: Path) -> Iterator[tuple[Path, Path]]:
    """The file that a path leads to, and an empty one in its folder for as long as the block runs."""
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        if target.exists() and not stat.S_IMODE(target.stat().st_mode) & 0o222:
            raise PitlintError(f"Cannot write {path}: it is read-only.")
        try:
            scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield target, scratch
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PitlintError(f"Cannot write {path}: {error.strerror or error}.") from error


def _take_attributes(scratch: Path, target: Path) -> bool:
    """False if the owner cannot be kept, as only root may give a file away."""
    wanted = target.stat()
    for owner in (wanted.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(scratch, owner, wanted.st_gid)
    shutil.copystat(target, scratch)  # The mode and access lists.
    os.utime(scratch)
    return (scratch.stat().st_uid, scratch.stat().st_gid) == (wanted.st_uid, wanted.st_gid)


def _swap(scratch: Path, target: Path) -> None:
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    scratch.replace(target)


def _overwrite(target: Path, data: bytes) -> None:
    with target.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
