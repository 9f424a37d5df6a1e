"""A fresh copy of the bundled flights project."""

from itertools import count
from os import PathLike
from pathlib import Path

from pitlint.errors import PitlintError

_BUNDLED = Path(__file__).with_name("flights")
_DEFAULT_NAME = "pitlint-demo"


def write_project(folder: str | PathLike[str] | None) -> Path:
    try:
        target = _numbered_folder() if folder is None else _empty_folder(Path(folder).expanduser())
        # Bytes alone are copied: the installed files may be read-only, and these are for editing.
        for source in (*_BUNDLED.glob("[!.]*.*"), *_BUNDLED.glob("data/*")):
            copy = target / source.relative_to(_BUNDLED)
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(source.read_bytes())
    except OSError as error:
        raise PitlintError(f"Cannot write {error.filename or folder}: {error.strerror}.") from error
    return target


def _numbered_folder() -> Path:
    names = (_DEFAULT_NAME if number == 1 else f"{_DEFAULT_NAME}-{number}" for number in count(1))
    target = next(path for path in map(Path, names) if not path.exists() and not path.is_symlink())
    target.mkdir()
    return target


def _empty_folder(target: Path) -> Path:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise PitlintError(f"{target} exists and is not an empty folder. Name a new one.")
    target.mkdir(parents=True, exist_ok=True)
    return target
