"""The entries of a folder that a glob selects, with links followed."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from pitlint.errors import PitlintError

_HIDDEN = (".", "_", "~$")
_PARTITION = re.compile(r"_\w+=")


class Pattern(NamedTuple):
    """The ways in which a glob can go on. An empty one has matched, and takes in all that lies below."""

    rests: frozenset[tuple[str, ...]]

    @property
    def matched(self) -> bool:
        return any(set(rest) <= {"**"} for rest in self.rests)

    def below(self, name: str, *, hidden: bool = False) -> "Pattern":
        """A hidden name is matched only by a part of the glob that starts as it does."""
        return Pattern(frozenset(after for rest in self.rests for after in _after(rest, name, hidden)))


class Entry(NamedTuple):
    path: Path
    real: Path
    """Where its links lead."""
    is_folder: bool
    pattern: Pattern


def walk(root: Path, glob: tuple[str, ...]) -> Iterator[Entry]:
    """The root, the folders that may hold a match, and the files that match, in order of name."""
    return _walk(Entry(root, root.resolve(), True, Pattern(frozenset([glob]))), ())


def _walk(folder: Entry, above: tuple[Path, ...]) -> Iterator[Entry]:
    yield folder
    above = (*above, folder.real)
    for path in sorted(folder.path.iterdir()):
        # Spark and Hive keep their markers, checksums and unfinished work under such names.
        hidden = path.name.startswith(_HIDDEN) and not (_PARTITION.match(path.name) and path.is_dir())
        pattern = folder.pattern.below(path.name, hidden=hidden)
        if not pattern.rests:
            continue
        real = folder.real / path.name
        if path.is_symlink() and path.exists():
            real = path.resolve()
        elif path.is_symlink() and (pattern.matched or "=" in path.name):
            raise PitlintError(f"Cannot read {path}: it is a link to {path.readlink()}, which is not there.")
        if not path.is_dir():
            yield from [Entry(path, real, False, pattern)] if pattern.matched else []
        elif real in above:
            continue  # A loop, whose files are listed already.
        elif above[0].is_relative_to(real):
            raise PitlintError(f"Cannot read {path}: it is a link to {real}, which holds the table itself.")
        else:
            yield from _walk(Entry(path, real, True, pattern), above)


def _after(rest: tuple[str, ...], name: str, hidden: bool) -> Iterator[tuple[str, ...]]:
    if not rest or rest[0] == "**":
        yield from () if hidden else [rest]
        yield from _after(rest[1:], name, hidden) if rest else ()
    elif name == rest[0] or (fnmatch(name, rest[0]) and (not hidden or rest[0][0] == name[0])):
        yield rest[1:]
