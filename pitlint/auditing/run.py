"""One audit, from a prepared table to its report."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from pitlint.auditing.arrays import Mask
from pitlint.auditing.columns import Column
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.description import describe, skipped_columns, timeline
from pitlint.auditing.evidence import copies, drift, interpolation, proxies, sides, statistics
from pitlint.auditing.evidence.encodings import label_mean
from pitlint.auditing.evidence.keys import Key, find_keys
from pitlint.auditing.evidence.pairs import telling_pairs
from pitlint.auditing.evidence.purity import one_class_value
from pitlint.auditing.evidence.snapshots import snapshot_columns
from pitlint.auditing.ladder import climb_down, suspects_of
from pitlint.auditing.loading import Loaded
from pitlint.auditing.overlap import Overlap, count_in_memory
from pitlint.auditing.probe import Probe, Trial
from pitlint.auditing.report import AuditReport
from pitlint.auditing.results import Feature, Gate
from pitlint.auditing.rules import LABEL_MEAN, ONE_CLASS_VALUE
from pitlint.auditing.splits import TEST, claimed_split, random_split, regrouped
from pitlint.auditing.strength import measure
from pitlint.auditing.workers import in_parallel
from pitlint.findings import SEVERITIES, FileResult, Finding, Report, Rule, Source
from pitlint.progress import progress_bar


class _Inspection(NamedTuple):
    feature: Feature
    findings: list[Finding]
    preparation: str | None


def run_audit(loaded: Loaded, pipeline: Gate, linted: Report) -> AuditReport:
    """`linted` is what the table's SQL and training code showed."""
    data = loaded.data
    is_test = claimed_split(data, data.rows).parts == TEST
    probe = Probe(data)
    with progress_bar("auditing", len(data.columns) * 2.5) as bar:
        features, findings = _inspect_columns(data, bar.update)
        overlap = loaded.overlap or count_in_memory(data, is_test)
        bar.update(len(data.columns) * 0.1)
        row_findings, bad_rows = _inspect_rows(data, is_test, overlap, probe)
        bar.update(len(data.columns) * 0.8)
        findings += _weigh_columns(data, features, findings, probe, bad_rows)
        bar.update(len(data.columns) * 0.3)
        steps, unscored = climb_down(
            data, probe, overlap, suspects_of(data, [*findings, *linted.findings]), bad_rows
        )
        time_gap, over_time = drift.time_gap_gate(data, probe), drift.contributions(data, probe)
    findings += [
        *row_findings,
        *sides.time_overlap(data, overlap),
        *sides.shared_groups(data, overlap, features.ranked, steps),
        *drift.time_gap(data, time_gap, overlap),
        *drift.role_jumps(data, over_time),
    ]
    findings.sort(key=lambda finding: (-SEVERITIES.index(finding.severity), finding.code))
    claimed = probe.fit(claimed_split(data, data.sample.rows))
    importance = claimed.importance() if claimed else {}
    return AuditReport(
        findings=[*findings, *linted.findings],
        files=[FileResult(data.path, "findings" if findings else "clean"), *linted.files],
        table=describe(data, overlap, loaded.rows or len(data)),
        gates=[
            sides.split_gate(data, overlap, findings, steps),
            proxies.single_feature_gate(data, features.ranked),
            time_gap,
            pipeline,
        ],
        steps=steps,
        unscored_steps=unscored,
        features=[replace(one, importance=importance.get(one.name, 0.0)) for one in features.ranked],
        skipped=skipped_columns(data),
        timeline=timeline(data),
        contributions=over_time,
    )


class _Features(NamedTuple):
    ranked: list[Feature]
    keys: list[Key]


def _inspect_columns(data: Dataset, advance: Callable[[], object]) -> tuple[_Features, list[Finding]]:
    keys = find_keys(data)

    def inspect(column: Column) -> _Inspection:
        findings = [*label_mean(data, column, keys)] or [*one_class_value(data, column)]
        inspection = _Inspection(measure(data, column), findings, statistics.preparation(data, column))
        advance()
        return inspection

    inspections = in_parallel(inspect, data.columns.values(), len(data))
    ranked = sorted((one.feature for one in inspections), key=lambda feature: -feature.auc)
    return _Features(ranked, keys), [
        *(finding for one in inspections for finding in one.findings),
        *statistics.shared_statistics(data, {one.feature.name: one.preparation for one in inspections}),
        *telling_pairs(data, ranked),
        *proxies.telling_order(data, ranked),
    ]


def _inspect_rows(
    data: Dataset, is_test: Mask, overlap: Overlap, probe: Probe
) -> tuple[list[Finding], dict[Source, Mask]]:
    """Findings about rows, and for each source the rows of the sample that it spoils."""
    rows = data.sample.rows
    trials = [Trial(claimed_split(data, rows)), Trial(random_split(data, rows)), *drift.time_gap_trials(data)]
    with ThreadPoolExecutor(1) as background:
        fitting = background.submit(probe.fit_all, trials)
        lined = interpolation.find_interpolated(data, is_test)
        copied = copies.find_copies(data, is_test, overlap)
        fitting.result()
    findings: list[Finding] = []
    spoilt: dict[Source, Mask] = {}
    if lined:
        findings.append(interpolation.interpolated_finding(data, lined))
        spoilt["preprocessing"] = interpolation.made_up_rows(data, lined)
        copied = copies.Copies(copied.exact)  # interpolated rows are near copies too
    if copied:
        findings.append(copies.copies_finding(data, copied, overlap))
        spoilt["duplicate"] = copies.later_copies(data, copied)
    return findings, spoilt


def _weigh_columns(
    data: Dataset,
    features: _Features,
    earlier: Sequence[Finding],
    probe: Probe,
    bad_rows: Mapping[Source, Mask],
) -> list[Finding]:
    """The findings that need a model. It is kept from the leaks already known, which would hide the next."""
    split, groups = random_split(data, data.sample.rows), data.sample.rows.groups
    for rows in bad_rows.values():
        split = split.without(rows)
    split = split if groups is None else regrouped(data, split, groups)
    found = [
        *proxies.strong_findings(data, features.ranked, probe, _named(earlier, LABEL_MEAN, ONE_CLASS_VALUE))
    ]

    def fair() -> Trial:
        return Trial(split, suspects_of(data, [*earlier, *found]))

    unexplained = [feature for feature in features.ranked if feature.name not in _named(earlier, LABEL_MEAN)]
    found += snapshot_columns(data, unexplained, features.keys, probe, fair())
    found += proxies.dominant_feature(data, features.ranked, probe, fair())
    return found


def _named(findings: Sequence[Finding], *rules: Rule) -> list[str]:
    """The columns that these rules have already explained."""
    codes = {rule.code for rule in rules}
    return [name for finding in findings if finding.code in codes for name in finding.columns]
