"""The long run of generated queries: lint and fix against replay.

usage: python -m tests.benchmarks.bench_agreement [--queries N] [--seed N] [--retries N]
"""

import argparse
import itertools
import sys
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings

from tests.agreement.judging import SEEDS, judge, replayed
from tests.agreement.queries import queries


def distinct_queries(count, first_seed):
    """Hypothesis repeats itself within a long run, so draw in batches until there are enough."""
    found = {}
    batches = itertools.count(first_seed * 10_000)
    while len(found) < count:

        @seed(next(batches))
        @settings(
            max_examples=200,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(queries())
        def collect(sql):
            found[sql] = None

        collect()
    return list(found)[:count]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--retries", type=int, default=4, help="more tables to try on a finding that replay missed"
    )
    parser.add_argument("--show-unconfirmed", action="store_true")
    arguments = parser.parse_args()
    tally = Counter()
    for index, sql in enumerate(distinct_queries(arguments.queries, arguments.seed)):
        tables_seed = SEEDS[index % len(SEEDS)]
        try:
            found = judge(sql, tables_seed)
        except Exception as error:
            tally["errors"] += 1
            print(f"-- error: {str(error)[:300]!r}\n{sql}", file=sys.stderr)
            continue
        confirmed = bool(found.proven)
        for retry in range(1, arguments.retries + 1):
            confirmed = (
                confirmed or not found.flagged or bool(replayed(sql, SEEDS[(index + retry) % len(SEEDS)]))
            )
        tally.update(
            queries=1,
            clean=not found.flagged,
            flagged=bool(found.flagged),
            unconfirmed=bool(found.flagged) and not confirmed,
            changed=found.fixed is not None,
            wholly_fixed=found.fixed is not None and not found.left,
            faults=bool(found.faults),
        )
        if found.faults:
            print(
                f"-- tables {tables_seed}: {'; '.join(found.faults)}\n{sql}{found.fixed or ''}",
                file=sys.stderr,
            )
        elif arguments.show_unconfirmed and not confirmed:
            print(f"-- unconfirmed: {sorted(found.flagged)}\n{sql}", file=sys.stderr)
    print("| count of | queries |\n|---|---:|")
    for name in ("queries", "clean", "flagged", "unconfirmed", "changed", "wholly_fixed", "faults", "errors"):
        print(f"| {name.replace('_', ' ')} | {tally[name]:,} |")
    return bool(tally["faults"] or tally["errors"])


if __name__ == "__main__":
    sys.exit(main())
