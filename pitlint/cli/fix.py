"""`pitlint fix`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from pitlint.cli.options import add_sql_options, sql_options
from pitlint.errors import PitlintError

if TYPE_CHECKING:
    from pitlint.rewrite.result import FixResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files and folders")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--write", action="store_true", help="edit the files in place (default: show a diff)")
    where.add_argument("--output", metavar="FILE", help="write the whole corrected query here; - for stdout")
    add("--to", metavar="DIALECT", help="translate the corrected query")
    add("--verify", action="store_true", help="replay the corrected query on the data before writing it")
    add_sql_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from pitlint.api.fix import fix_paths, save
    from pitlint.rewrite.summary import summary

    found = fix_paths(arguments.paths, to=arguments.to, verify=arguments.verify, **sql_options(arguments))
    results = list(found.values())
    if arguments.output:
        _output(found, arguments.output)
    elif arguments.write:
        results = [save(result, file) for file, result in found.items()]
    else:
        _print("".join(result.diff for result in results))
    sys.stdout.flush()
    sys.stderr.write(summary(results, is_preview=not (arguments.write or arguments.output)))
    return max(result.exit_status() for result in results)


def _output(found: "dict[Path, FixResult]", output: str) -> None:
    from pitlint.files import encode, read_text, replacing

    if len(found) > 1:
        raise PitlintError(f"--output takes one file, not {len(found)}. Use --write for several.")
    [(file, result)] = found.items()
    target = Path(output)
    if output != "-" and target.exists() and target.samefile(file):
        raise PitlintError(f"{output} is the input. Use --write to edit it in place.")
    if result.is_withheld:
        return
    if output == "-":
        _print(result.text)
        return
    data = encode(read_text(file)._replace(text=result.text))
    with replacing(target) as scratch:
        scratch.write_bytes(data)


def _print(text: str) -> None:
    from pitlint.report.terminal import printable

    if sys.stdout.isatty():
        sys.stdout.writelines(f"{printable(line)}\n" for line in text.splitlines())
    else:
        # As bytes, so that Windows adds no second carriage return.
        sys.stdout.buffer.write(text.encode())
