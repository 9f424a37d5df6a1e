"""`pitlint lsp`."""

import argparse
from importlib.util import find_spec

from pitlint.cli.options import add_sql_options, sql_options
from pitlint.errors import PitlintError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stdio", action="store_true", help="the only transport; some editors pass it anyway"
    )
    add_sql_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if find_spec("pygls") is None:
        raise PitlintError('The language server needs the `lsp` extra. In a clone: pip install ".[lsp]"')
    from pitlint.lsp.server import make_server

    make_server(sql_options(arguments)).start_io()
    return 0
