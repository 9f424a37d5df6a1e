"""The rules about training code: each check reads the trace, and says what is wrong and what to do."""

import ast
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from pitlint.findings import Rule, Severity
from pitlint.training.holdouts import Holdout, Holdouts
from pitlint.training.rows import TimeOrder, apart, covers, reaches, splits_of
from pitlint.training.trace import Choice, Trace
from pitlint.training.values import Fit, FitMark, Kind
from pitlint.training.vocabulary import SEARCHES

FIT_BEFORE_SPLIT = Rule("PIT301", "fit-before-split", "preprocessing")
FIT_OUTSIDE_FOLDS = Rule("PIT302", "fit-outside-folds", "preprocessing")
FIT_ON_TEST = Rule("PIT303", "fit-on-test", "preprocessing")
LABEL_MEAN = Rule("PIT304", "label-mean", "target-encoding")
SHUFFLED_SPLIT = Rule("PIT305", "shuffled-split", "time")
TUNED_ON_TEST = Rule("PIT306", "tuned-on-test", "preprocessing")

_TRANSFORMS = (Kind.TRANSFORM, Kind.UNKNOWN_TRANSFORM, Kind.SUPERVISED, Kind.STATISTIC)


class CodeLeak(NamedTuple):
    rule: Rule
    severity: Severity
    node: ast.expr
    message: str
    help: str
    label: str
    related: tuple[ast.expr, str]
    columns: tuple[str, ...] = ()


def leaks(trace: Trace, declared: TimeOrder | None) -> list[CodeLeak]:
    holdouts = Holdouts(trace)
    return [
        *transforms(trace, holdouts),
        *models_fitted_on_test(trace),
        *label_means(trace, holdouts),
        *shuffled_splits(holdouts, declared),
        *tuning(trace, holdouts),
    ]


def transforms(trace: Trace, holdouts: Holdouts) -> Iterator[CodeLeak]:
    for holdout in holdouts:
        for mark in holdout.marks:
            fit = mark.fit
            if not _shapes_features(mark, trace.labels) or not _has_seen(fit, holdout):
                continue
            if reaches(fit.rows, holdout.train):
                yield from _fitted_on_both_sides(mark, holdout, nested=holdouts.is_nested(holdout))
            elif fit.node not in trace.guarded:
                yield _fitted_on_test(mark, holdout)


def _shapes_features(mark: FitMark, labels: set[str]) -> bool:
    of_label = bool(mark.fit.columns) and labels.issuperset(mark.fit.columns)
    match mark.fit.kind:
        case Kind.CORRELATION:  # counts when columns are picked by how they follow the label
            return of_label
        case Kind.STATISTIC if of_label:  # the base rate that an encoding falls back on
            return False
    return mark.fit.kind in _TRANSFORMS and mark.column not in labels


def _fitted_on_both_sides(mark: FitMark, holdout: Holdout, *, nested: bool) -> Iterator[CodeLeak]:
    fit, folds = mark.fit, bool(holdout.split and holdout.split.folds)
    severity, assumption = _certainty(fit, holdout)
    harmless = nested and fit.kind not in (Kind.SUPERVISED, Kind.CORRELATION)
    if folds:
        yield CodeLeak(
            FIT_OUTSIDE_FOLDS,
            "note" if harmless else severity,
            fit.node,
            f"`{fit.name}` learns from every fold before cross-validation holds one out{assumption}.",
            "Cross-validate one Pipeline of this step and the model (imblearn's, for a resampler).",
            "learns from every fold",
            (holdout.node, "the folds are made here"),
            _columns(mark),
        )
    elif not harmless:
        side = "validation" if nested else "test"
        yield CodeLeak(
            FIT_BEFORE_SPLIT,
            severity,
            fit.node,
            f"`{fit.name}` learns from the {side} rows as well as the training rows{assumption}.",
            "Split first. Fit on the training rows alone, or in a Pipeline, then apply it to both sides.",
            f"sees the {side} rows",
            _split_place(holdout),
            _columns(mark),
        )


def _fitted_on_test(mark: FitMark, holdout: Holdout) -> CodeLeak:
    severity, assumption = _certainty(mark.fit, holdout)
    return CodeLeak(
        FIT_ON_TEST,
        severity,
        mark.fit.node,
        f"`{mark.fit.name}` learns from the held-out rows{assumption}.",
        "Reuse what was learned from the training rows: call `transform`, or keep the training statistic. "
        "Never resample test rows.",
        "fitted on held-out rows",
        _split_place(holdout),
        _columns(mark),
    )


def models_fitted_on_test(trace: Trace) -> Iterator[CodeLeak]:
    advice = "Fit on the training rows. Refit on all rows only after the last score is taken."
    for score in chain.from_iterable(trace.scores.values()):
        model, is_held_out = score.model, splits_of(score.rows, held_out=True)
        if (
            model
            and is_held_out
            and model.features.rows != score.rows
            and covers(model.features.rows, score.rows)
        ):
            yield CodeLeak(
                FIT_ON_TEST,
                "error",
                model.node,
                f"`{model.name}` is fitted on the held-out rows that it is then scored on.",
                advice,
                "sees the held-out rows",
                (score.node, "scored here"),
            )
    for model in trace.trainings:
        rows = model.features.rows
        split = next((one for one in splits_of(rows, held_out=True) if not one.folds), None)
        if split and trace.is_named(rows, "test"):
            yield CodeLeak(
                TUNED_ON_TEST if model.name in SEARCHES else FIT_ON_TEST,
                "warning",
                model.node,
                f"`{model.name}` is fitted on `{trace.names[rows]}`, taken to be the test set.",
                advice,
                "fitted on held-out rows",
                (split.node, "the rows are split here"),
            )


def label_means(trace: Trace, holdouts: Holdouts) -> Iterator[CodeLeak]:
    used = [training.features for training in trace.trainings] + [one.features for one in trace.predictions]
    for features in used or [side for side in trace.prepared if splits_of(side.rows, held_out=False)]:
        for mark in features.marks:
            fit = mark.fit
            label = next((name for name in fit.columns if name in trace.labels), None)
            is_mean = fit.kind in (Kind.GROUP_STATISTIC, Kind.RUNNING_STATISTIC)
            if not (is_mean and label and mark.column != label and covers(fit.rows, features.rows)):
                continue
            seen = next((one for one in holdouts if mark in one.marks and _has_seen(fit, one)), None)
            beyond = seen and fit.kind is Kind.GROUP_STATISTIC
            yield CodeLeak(
                LABEL_MEAN,
                "error" if seen else "warning",
                fit.node,
                f"A feature is a statistic of the label `{label}` that includes each row's own label"
                f"{', and those of the held-out rows' if beyond else ''}.",
                "Use scikit-learn's TargetEncoder in a Pipeline; for timed rows, pitlint.PastTargetEncoder.",
                "reads the row's own label",
                _split_place(seen) if seen else (fit.node, ""),
                _columns(mark),
            )


def shuffled_splits(holdouts: Holdouts, declared: TimeOrder | None) -> Iterator[CodeLeak]:
    for holdout in holdouts:
        split = holdout.split
        clock = split and (declared or split.clock)
        if split and split.shuffled and clock and not holdouts.is_nested(holdout):
            yield CodeLeak(
                SHUFFLED_SPLIT,
                "error" if clock.declared else "warning",
                split.node,
                f"`{split.name}` shuffles timed rows ({clock.evidence}), "
                "so the model trains on rows later than those it is tested on.",
                "Hold out the latest rows, or cross-validate with pitlint.TimeSplit.",
                "mixes past and future",
                (clock.node, clock.evidence),
            )


def tuning(trace: Trace, holdouts: Holdouts) -> Iterator[CodeLeak]:
    advice = "Tune on a validation set taken from the training rows. Score the test rows once, at the end."
    for choice in trace.choices:
        if severity := _tuning_severity(trace, choice, holdouts):
            name = f"`{trace.names[choice.rows]}`" if choice.rows in trace.names else "the held-out set"
            yield CodeLeak(
                TUNED_ON_TEST,
                severity,
                choice.node,
                f"{choice.what} depends on {name}, which also gives the final score.",
                advice,
                "steered by the test rows",
                (choice.model.node, "the model is fitted here"),
            )
    for holdout in holdouts:
        for fit in {mark.fit for mark in holdout.marks}:
            if (
                fit.kind is Kind.TUNING
                and _has_seen(fit, holdout)
                and not (holdout.split and holdout.split.folds)
            ):
                yield CodeLeak(
                    TUNED_ON_TEST,
                    _certainty(fit, holdout)[0],
                    fit.node,
                    f"`{fit.name}` picks the model's settings on rows that are later held out to test it.",
                    advice,
                    "sees the test rows",
                    _split_place(holdout),
                )


def _tuning_severity(trace: Trace, choice: Choice, holdouts: Holdouts) -> Severity | None:
    trained = choice.model.features.rows
    if not apart(choice.rows, trained):
        return None
    related = (holdout.test for holdout in holdouts.training_on(trained))
    others = {rows for rows in related if apart(rows, choice.rows | trained)}
    for whole in splits_of(choice.rows, held_out=False).values():
        others.add(whole)  # held out, then split again: the other half is the test set
    if others:
        mistaken = trace.is_named(choice.rows, "test") and all(
            trace.is_named(rows, "validation") for rows in others
        )
        return "warning" if mistaken else None
    splits = splits_of(choice.rows, held_out=True)
    is_scored = choice.rows in trace.scores
    if trace.is_named(choice.rows, "validation") or any(split.folds for split in splits):
        # Everyone discounts a search's best score; that of a model stopped early is taken at face value.
        return "note" if is_scored and choice.node is choice.model.node else None
    return "warning" if splits or is_scored or trace.is_named(choice.rows, "test") else None


def _has_seen(fit: Fit, holdout: Holdout) -> bool:
    # A slice of concatenated tables may come from only one of them, so there the fit must have seen them all.
    seen = reaches(fit.rows, holdout.test) if holdout.split else covers(fit.rows, holdout.test)
    return seen or covers(holdout.test, fit.rows)


def _certainty(fit: Fit, holdout: Holdout) -> tuple[Severity, str]:
    if fit.kind is Kind.UNKNOWN_TRANSFORM:
        return "warning", ", assuming that its `fit` keeps something from the rows"
    if holdout.split is None:
        return "warning", ", going by how the rows are later divided"
    return "error", ""


def _split_place(holdout: Holdout) -> tuple[ast.expr, str]:
    return (
        holdout.node,
        "the rows are split here" if holdout.split else "taken to be the test rows",
    )


def _columns(mark: FitMark) -> tuple[str, ...]:
    return (mark.column,) if mark.column else ()
