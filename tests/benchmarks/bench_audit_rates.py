"""How often `audit` raises a false alarm on clean tables, and how often it names a planted leak."""

import argparse
import sys

import pitlint
from tests.auditing.tables import CLEAN, PLANTED, clean_case, names_the_leak, planted_case


def false_alarms(seeds):
    print("| clean table | tables | with a finding above a note | with a failed gate |\n|---|---|---|---|")
    totals = [0, 0]
    for make in CLEAN:
        alarms = failures = 0
        for seed in seeds:
            frame, options = clean_case(make, seed)
            report = pitlint.audit(frame, **options)
            raised = [finding.message for finding in report.findings if finding.severity != "note"]
            failed = [f"{gate.name}: {gate.detail}" for gate in report.gates if gate.status == "fail"]
            alarms, failures = alarms + bool(raised), failures + bool(failed)
            for line in raised + failed:
                print(f"{make.__name__}, seed {seed}, {len(frame)} rows: {line}", file=sys.stderr)
        totals = [totals[0] + alarms, totals[1] + failures]
        print(f"| {make.__name__.replace('_', ' ')} | {len(seeds)} | {alarms} | {failures} |", flush=True)
    print(f"| all | {len(CLEAN) * len(seeds)} | {totals[0]} | {totals[1]} |\n")


def detections(seeds):
    print("| planted leak | rule | tables | named |\n|---|---|---|---|")
    for plant, code in PLANTED.items():
        cases = (planted_case(plant, seed) for seed in seeds)
        named = sum(names_the_leak(pitlint.audit(frame, **options), plant, frame) for frame, options in cases)
        print(f"| {plant.__name__.replace('_', ' ')} | {code} | {len(seeds)} | {named} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--clean", type=int, default=30, help="seeds for each kind of clean table")
    parser.add_argument("--planted", type=int, default=20, help="seeds for each planted leak")
    arguments = parser.parse_args()
    false_alarms(range(arguments.first_seed, arguments.first_seed + arguments.clean))
    detections(range(arguments.first_seed, arguments.first_seed + arguments.planted))
