"""How often the audit names each planted source, and whether it stays quiet on the clean loans."""

import argparse
from collections import Counter
from statistics import mean

from pitlint.demos.loans import SOURCES, loans
from pitlint.demos.seven_leaks import audit_loans, sources_named


def tally(counts):
    return ", ".join(f"{source} ({times})" for source, times in counts.most_common())


def measure(planted, seeds):
    reports = [audit_loans(loans(planted, seed=seed).leaky) for seed in range(seeds)]
    named = [set(sources_named(report)) for report in reports]
    wrong = [seed for seed, found in enumerate(named) if (set(planted) - found if planted else found)]
    others = Counter(source for found in named for source in sorted(found - set(planted)))
    missed = Counter(source for found in named for source in sorted(set(planted) - found))
    cells = (
        "all seven" if planted == SOURCES else ", ".join(planted) or "nothing",
        f"{seeds - len(wrong)} of {seeds}",
        f"{mean(report.claimed_auc for report in reports):.3f}",
        f"{mean(report.honest_auc for report in reports):.3f}",
        tally(missed),
        tally(others),
        ", ".join(map(str, wrong)),
    )
    print("| " + " | ".join(cells) + " |", flush=True)
    return not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args().seeds
    print("| planted | right | claimed AUC | the audit's honest AUC | missed | also named | wrong on seeds |")
    print("|---|---|---|---|---|---|---|")
    right = [measure(planted, seeds) for planted in ((), *((source,) for source in SOURCES), SOURCES)]
    return int(not all(right))


if __name__ == "__main__":
    raise SystemExit(main())
