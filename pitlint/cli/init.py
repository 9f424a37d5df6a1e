"""`pitlint init`."""

import argparse
import sys
from pathlib import Path

from pitlint.cli.options import add_sql_options, sql_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", default=".", metavar="FOLDER", help="where to look and to write (default: .)")
    add("--print", action="store_true", help="show the draft and write nothing")
    add_sql_options(parser, config=False)


def run(arguments: argparse.Namespace) -> int:
    from pitlint.api.init import init

    print(init(arguments.folder, write=not arguments.print, **sql_options(arguments)), end="")
    if not arguments.print:
        written = Path(arguments.folder, "pitlint.toml")
        print(f"\nWrote {written}. Check each line, then run `pitlint lint`.", file=sys.stderr)
    return 0
