"""The experiments: replay, compare, rule out chance, and find what is responsible."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitlint.engines.columns import columns_among
from pitlint.progress import progress_bar
from pitlint.replay.anchors import CHECKPOINT, SAMPLE_TIME, SampleTable
from pitlint.replay.checkpoints import Checkpoint
from pitlint.replay.comparing import ROWS, Comparison, Differences, Indices
from pitlint.replay.narrowing import narrowed
from pitlint.replay.replayer import Inputs, Replayer
from pitlint.replay.rewinding import LeakSource
from pitlint.replay.tracing import CARRIER

# The default number of replays follows from row counts, never from a timer, so that a run repeats.
_SMALL = 200_000
_ROWS_ALWAYS_AFFORDED = 6_000_000
_OVERHEAD_IN_ROWS = 20_000
_FEWEST_REPLAYS, _MOST_REPLAYS, _MOST_LARGE_REPLAYS = 5, 250, 48
_NEIGHBOURS = 31
# Up to this many sample times count as few: for small data, for samples that replay alone, and otherwise.
_FEW_IF_SMALL, _FEW_IF_ALONE, _FEW = 64, 24, 12


class Proof(NamedTuple):
    """One column, or the set of rows, that a replay changed."""

    differences: Differences
    row: int
    """The example, in `differences.rows`."""
    sources: Sequence[LeakSource] = ()

    @property
    def checkpoint(self) -> int:
        return int(self.differences.rows[CHECKPOINT][self.row].as_py())


class ReplayResult(NamedTuple):
    checkpoints: Sequence[Checkpoint]
    compared: int
    proofs: dict[str, Proof]
    unstable: dict[str, Proof]
    """What differs between runs on the same data."""


class Experiment:
    def __init__(self, replayer: Replayer, cutoffs: int | None, seed: int):
        self._replayer = replayer
        self._backend = backend = replayer.backend
        self._comparison = _comparison(replayer)
        self._whole = Inputs({name: relation.view for name, relation in backend.tables.items()})
        self._size = self._rows_in(self._whole)
        self._is_small = self._size <= _SMALL
        if self._is_small:
            self._whole = Inputs(
                {name: backend.keep(f"SELECT * FROM {view}") for name, view in self._whole.views.items()}
            )
        self._cutoffs = cutoffs
        count = cutoffs or (self._afforded(self._whole) if self._is_small else _MOST_LARGE_REPLAYS)
        neighbours = _NEIGHBOURS if self._size > _OVERHEAD_IN_ROWS else 0
        self._planned = replayer.anchor.checkpoints(count, seed, neighbours)
        with backend.progress("Building"):
            self._today = replayer.today(self._whole, self._planned)

    def run(self) -> ReplayResult:
        inputs = self._whole
        if not self._is_small and len(self._planned) > _FEWEST_REPLAYS:
            inputs = narrowed(self._replayer, self._whole, self._planned, self._gives_same_rows)
        outcome = self._outcome(inputs)
        if inputs is self._whole or self._replays_alike(inputs, outcome.proofs):
            return outcome
        return self._outcome(self._whole)

    def _outcome(self, inputs: Inputs) -> ReplayResult:
        checkpoints = _thinned(self._planned, self._cutoffs or self._afforded(inputs))
        sources = self._replayer.sources
        outcome = self._judge(inputs, checkpoints, sources)
        lost = outcome.proofs.get(ROWS)
        if lost and any(source.what == "labels" for source in lost.sources):
            self._replayer.flip_labels()
            outcome = self._judge(inputs, checkpoints, sources)
            lost = outcome.proofs.get(ROWS)
        if lost and len(lost.differences.only_first) > outcome.compared:
            # Most samples vanished, with their values. Those can still be checked for the other sources.
            rest = self._judge(
                inputs, checkpoints, [source for source in sources if source not in lost.sources]
            )
            return ReplayResult(
                checkpoints, rest.compared, rest.proofs | outcome.proofs, rest.unstable | outcome.unstable
            )
        return outcome

    def _judge(
        self, inputs: Inputs, checkpoints: Sequence[Checkpoint], sources: Sequence[LeakSource]
    ) -> ReplayResult:
        differences = self._replay(inputs, checkpoints, sources)
        noises = self._noises(inputs, checkpoints) if differences else []
        proofs, unstable = {}, {}
        for name in differences.subjects:
            rows = _beyond_chance(differences.rows_of(name), [noise.rows_of(name) for noise in noises], name)
            if len(rows):
                proofs[name] = rows
            else:
                noise = next(noise for noise in noises if name in noise.subjects)
                unstable[name] = Proof(noise, int(noise.rows_of(name)[0]))
        examples = _examples(differences, proofs)
        return ReplayResult(
            checkpoints, differences.compared, self._with_sources(inputs, examples, sources), unstable
        )

    def _replay(
        self, inputs: Inputs, checkpoints: Sequence[Checkpoint], sources: Collection[LeakSource]
    ) -> Differences:
        runs = []
        with progress_bar("Replaying", len(checkpoints)) as bar:
            for checkpoint in checkpoints:
                runs.append(self._replayer.then(inputs, checkpoint, sources))
                bar.update()
        return self._comparison.between(self._today_at(checkpoints), runs)

    def _noises(self, inputs: Inputs, checkpoints: Sequence[Checkpoint]) -> list[Differences]:
        """What changes when the same rows merely come in another order."""
        noises = []
        for order in self._backend.other_orders[: None if self._rows_in(inputs) <= _SMALL else 1]:
            views = {
                name: self._backend.keep(f"SELECT * FROM {view} ORDER BY {order}")
                for name, view in inputs.views.items()
            }
            rerun = self._replayer.today(Inputs(views), checkpoints)
            noises.append(self._comparison.between(self._today_at(checkpoints), [rerun]))
        return noises

    def _with_sources(
        self, inputs: Inputs, proofs: dict[str, Proof], sources: Sequence[LeakSource]
    ) -> dict[str, Proof]:
        """Wind back one source at a time. If none leaks alone, blame those that the leak needs."""
        blamed: dict[str, list[LeakSource]] = {name: [] for name in proofs}
        for alone in (True, False) if len(sources) > 1 else ():
            open_proofs = {name: proof for name, proof in proofs.items() if not blamed[name]}
            for source in sources if open_proofs else ():
                tried = [each for each in sources if (each == source) == alone]
                changed = self._replay(inputs, self._checkpoints_of(open_proofs), tried).subjects
                for name in open_proofs:
                    blamed[name] += [source] if (name in changed) == alone else []
        return {name: proof._replace(sources=blamed[name] or sources) for name, proof in proofs.items()}

    def _gives_same_rows(self, inputs: Inputs) -> bool:
        return not self._comparison.between(self._today, [self._replayer.today(inputs, self._planned)])

    def _replays_alike(self, inputs: Inputs, proofs: dict[str, Proof]) -> bool:
        """Whether the examples come out on the cut data as they do on all of it."""
        sources = self._replayer.sources
        for checkpoint in self._checkpoints_of(proofs):
            cut, whole = (self._replayer.then(each, checkpoint, sources) for each in (inputs, self._whole))
            if proofs.keys() & self._comparison.between(whole, [cut]).subjects:
                return False
        return True

    def _checkpoints_of(self, proofs: dict[str, Proof]) -> list[Checkpoint]:
        return [self._planned[number] for number in sorted({proof.checkpoint for proof in proofs.values()})]

    def _today_at(self, checkpoints: Sequence[Checkpoint]) -> pa.Table:
        if len(checkpoints) == len(self._planned):
            return self._today
        numbers = pa.array([checkpoint.number for checkpoint in checkpoints])
        return self._today.filter(pc.is_in(self._today[CHECKPOINT], numbers))

    def _rows_in(self, inputs: Inputs) -> int:
        return sum(map(self._backend.count, inputs.views.values()))

    def _afforded(self, inputs: Inputs) -> int:
        """How many replays to make by default."""
        few = _FEW_IF_SMALL if self._is_small else _FEW_IF_ALONE if inputs.only_checked else _FEW
        if self._replayer.anchor.times <= few:
            return few
        budget = max(_FEWEST_REPLAYS * self._size, _ROWS_ALWAYS_AFFORDED)
        each = (self._size if inputs is self._whole else self._rows_in(inputs)) + _OVERHEAD_IN_ROWS
        return min(max(budget // each, _FEWEST_REPLAYS), _MOST_REPLAYS)


def _comparison(replayer: Replayer) -> Comparison:
    samples, anchor = replayer.backend.config.samples, replayer.anchor
    outputs = partial(columns_among, replayer.outputs)
    labels, ids, keys = outputs(samples.labels), outputs([samples.id]), outputs(samples.keys)
    exempt = [*labels, *ids, CARRIER, CHECKPOINT]
    if isinstance(anchor, SampleTable):
        namesakes = [name for name in outputs(anchor.relation.columns) if name not in labels]
        return Comparison([SAMPLE_TIME, *(ids if anchor.has_id else keys)], [*ids, *keys, *namesakes], exempt)
    others = [name for name in replayer.outputs if name not in labels]
    return Comparison([SAMPLE_TIME, *(ids or keys)], others, exempt)


def _beyond_chance(changed: Indices, reruns: list[Indices], name: str) -> Indices:
    """The changed rows that prove a leak, given those that changed in each rerun on the same data."""
    if name == ROWS:
        # Rows that appear have no number to go by. Chance moves about as many in a replay as in a rerun.
        return changed if len(changed) > 2 * max(map(len, reruns)) else changed[:0]
    noisy = np.unique(np.concatenate(reruns))
    steady = np.setdiff1d(changed, noisy)
    # Some rows that chance can move will have held still in every rerun, but far fewer than moved.
    return steady if not len(noisy) or len(steady) > max(1, len(noisy) / 2) else changed[:0]


def _examples(differences: Differences, rows: dict[str, Indices]) -> dict[str, Proof]:
    """One row for each, from as few checkpoints as will do, because each of those is replayed again."""
    numbers = differences.rows[CHECKPOINT].to_numpy()
    shared = Counter(number for each in rows.values() for number in np.unique(numbers[each]))
    last = numbers.max(initial=0)
    # Among equals, one from the middle: the earliest samples have no past, which makes a poor example.
    merit = np.array([shared[number] - abs(number / (last + 1) - 0.5) for number in range(last + 1)])
    return {name: Proof(differences, int(each[merit[numbers[each]].argmax()])) for name, each in rows.items()}


def _thinned(checkpoints: Sequence[Checkpoint], count: int) -> list[Checkpoint]:
    count = min(count, len(checkpoints))
    return [checkpoints[(2 * index + 1) * len(checkpoints) // (2 * count)] for index in range(count)]
