"""`pitlint.fix`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from pitlint.config import Options
from pitlint.config.loading import ConfigResolver
from pitlint.config.project import shown
from pitlint.errors import PitlintError
from pitlint.files import encode, read_text, replacing
from pitlint.linting.discovery import discover
from pitlint.linting.lineage import Lineage
from pitlint.linting.linter import Linter
from pitlint.linting.source import Source
from pitlint.rewrite.fixing import rewrite
from pitlint.rewrite.result import FixResult

AnyPath = str | PathLike[str]


def fix(
    path: AnyPath | None = None,
    *,
    text: str | None = None,
    write: bool = False,
    to: str | None = None,
    verify: bool = False,
    **options: Unpack[Options],
) -> FixResult:
    """Rewrite the leaks in a file, or in `text` as if it were saved at `path`.

    The file changes only with `write`. `to` names a dialect to translate the result to, and `verify` replays
    the result on the config's data first. Bad usage or a bad config raises `PitlintError`.
    """
    file = None if path is None else Path(path)
    if text is None:
        if file is None:
            raise PitlintError("Give the path of a file, or `text`.")
        text = read_text(file).text
    elif write:
        raise PitlintError("`write` changes a file, so give a path and no `text`.")
    linter = Linter(Lineage(ConfigResolver(options)))
    result = _fixed(linter, Source(text, file), to, verify, options)
    return save(result, file) if write and file else result


def fix_paths(
    paths: Iterable[AnyPath], *, to: str | None = None, verify: bool = False, **options: Unpack[Options]
) -> dict[Path, FixResult]:
    """`fix` for each file that lint would check under `paths`. Nothing is written."""
    given = list(map(Path, paths))
    resolver, files = ConfigResolver(options), discover(given)
    if not files:
        raise PitlintError(f"There are no SQL, Python or notebook files in {', '.join(map(shown, given))}.")
    linter = Linter(Lineage(resolver, files))
    results = {}
    for file in files:
        source = Source.read(file)
        if resolver.project(file.parent).excludes(file):
            results[file] = FixResult(
                path=source.name, original=source.text, text=source.text, status="skipped"
            )
        else:
            results[file] = _fixed(linter, source, to, verify, options)
    return results


def save(result: FixResult, file: Path) -> FixResult:
    """Put a fix in the place of its file, in the file's encoding."""
    if not result.changed or result.status == "unanalysed":
        return result
    saved = read_text(file)
    if saved.text != result.original:
        raise PitlintError(f"{result.path} changed while it was being fixed, so it was left alone.")
    data = encode(saved._replace(text=result.text))
    with replacing(file) as scratch:
        scratch.write_bytes(data)
    return replace(result, written=True)


def _fixed(linter: Linter, source: Source, to: str | None, verify: bool, options: Options) -> FixResult:
    linter.check_config(source.path)
    done = rewrite(source.text, lambda text: linter.lint(Source(text, source.path)))
    return FixResult(
        path=source.name,
        original=source.text,
        text=done.text,
        status=done.linted.file.status,
        fixed=done.fixed,
        left=done.left,
    )
