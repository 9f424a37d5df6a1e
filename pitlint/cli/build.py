"""`pitlint build`."""

import argparse
import sys
from pathlib import Path

from pitlint.cli.options import add_sql_options, sql_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="QUERY.sql|SPEC.toml")
    add(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        help=".parquet, .csv, .tsv or .jsonl; with --engine, also a table",
    )
    add("--explain", action="store_true", help="say which plan computed each part, and why")
    add("--memory-limit", metavar="SIZE", help="such as 4GB; what does not fit waits on disk")
    add("--allow-leaks", action="store_true", help="build a query even if lint finds an error in it")
    add("--engine", metavar="URL", help="spark, a Spark URL or postgresql://... (default: DuckDB)")
    add("--replace", action="store_true", help="with --engine, replace the output table if it exists")
    add_sql_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from pitlint.api import build

    options = sql_options(arguments)
    request = build.read_request(Path(arguments.source), options)
    try:
        findings = [] if arguments.allow_leaks else build.lint_gate(request, options)
    except build.LeakError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for finding in findings:
        print(f"warning: {finding.path}:{finding.line}: {finding.code} {finding.message}", file=sys.stderr)
    outcome = build.run(
        request,
        arguments.output,
        None,
        arguments.engine,
        replace=arguments.replace,
        memory_limit=arguments.memory_limit,
    )
    for warning in outcome.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if arguments.explain:
        print(*outcome.plans, sep="\n")
    print(f"Wrote {outcome.rows:,} row{'s' * (outcome.rows != 1)} to {arguments.output}.", file=sys.stderr)
    return 0
