"""Replaying a text on an open engine."""

from collections.abc import Collection, Iterator
from contextlib import closing

from pitlint.config import Config
from pitlint.engines.base import Engine
from pitlint.engines.duck import DuckEngine
from pitlint.engines.scripts import native_sql, runnable
from pitlint.errors import PitlintError
from pitlint.findings import FileResult, Status
from pitlint.replay.backends import Backend, DuckBackend
from pitlint.replay.comparing import ROWS
from pitlint.replay.experiment import Experiment, ReplayResult
from pitlint.replay.locating import Locator
from pitlint.replay.preparing import prepare
from pitlint.replay.remote_backend import RemoteBackend
from pitlint.replay.replayer import Replayer
from pitlint.replay.report import Coverage, VerifyReport
from pitlint.replay.rules import NOT_REPLAYED, Reporter


def replay(
    engine: Engine,
    text: str,
    config: Config,
    *,
    path: str = "<text>",
    cutoffs: int | None = None,
    seed: int = 0,
    guessed: Collection[str] = (),
) -> VerifyReport:
    """Replay a script. The engine can be used again afterwards.

    `config` must name the anchor; `guessed` lists the tables whose `time` in it was inferred.
    """
    if cutoffs is not None and cutoffs < 1:
        raise PitlintError("--cutoffs must be at least 1.")
    with closing(_backend(engine, text, path, config)) as backend:
        replayer = prepare(backend)
        outcome = Experiment(replayer, cutoffs, seed).run()
    reporter = Reporter(replayer, path, Locator(text, path, config, replayer.outputs), guessed)
    findings = list(reporter.findings(outcome))
    status: Status = "findings" if findings else "clean"
    if any(finding.code == NOT_REPLAYED.code for finding in findings):
        status = "unanalysed"
    return VerifyReport(
        findings=findings,
        files=[FileResult(path, status, tuple(_assumptions(replayer)))],
        coverage=_coverage(replayer, outcome, seed),
        leaks=[reporter.leak(column, proof) for column, proof in outcome.proofs.items() if column != ROWS],
        not_rewound=[*(name for name, each in replayer.rewinders.items() if each.obstacle), *backend.files],
    )


def _backend(engine: Engine, text: str, path: str, config: Config) -> Backend:
    if isinstance(engine, DuckEngine):
        return DuckBackend(engine, config, runnable(text, path, config))
    return RemoteBackend(engine, config, native_sql(text, path, config, engine.dialect))


def _coverage(replayer: Replayer, outcome: ReplayResult, seed: int) -> Coverage:
    return Coverage(
        replays=len(outcome.checkpoints),
        times_checked=sum(checkpoint.times for checkpoint in outcome.checkpoints),
        times=replayer.anchor.times,
        samples_checked=sum(checkpoint.samples for checkpoint in outcome.checkpoints),
        samples=replayer.anchor.samples,
        samples_without_time=replayer.anchor.untimed,
        rows_compared=outcome.compared,
        seed=seed,
    )


def _assumptions(replayer: Replayer) -> Iterator[str]:
    samples = replayer.backend.config.samples
    if not (samples.label_delay or samples.cutoff) and any(
        source.what == "labels" for source in replayer.sources
    ):
        yield "No `label_delay` is set, so a label counts as known right after its sample."
    for name, rewinder in replayer.rewinders.items():
        if rewinder.lags:
            yield f"Where `{name}` is read as the samples, its rows at a sample's own time count as known."
    if not isinstance(replayer.backend, DuckBackend):
        yield "The engine's own views and functions read the tables and the clock of today."
