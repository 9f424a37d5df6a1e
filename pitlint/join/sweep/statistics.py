"""What a scan found in the data, and so which plan it took: the text of `--explain`."""

from pitlint.join.aggregates import AGGREGATES
from pitlint.join.plan import Aggregation
from pitlint.join.sweep import selections
from pitlint.join.sweep.block import BlockResult
from pitlint.join.sweep.scan import SweepScan
from pitlint.report.terminal import counted


class ScanStatistics:
    def __init__(self, scan: SweepScan) -> None:
        self._features = len(list(scan.outputs()))
        self._functions = [w.feature.function for w in scan.wanted if isinstance(w.feature, Aggregation)]
        self._samples = self._rows = self._pairs = self._longest = self._reads = 0
        self._late = self._spilled = False
        self.table = scan.source.table

    def add_rows(self, rows: int, *, spilled: bool) -> None:
        self._reads += 1
        self._rows += rows
        self._spilled |= spilled

    def add(self, part: BlockResult) -> None:
        self._samples += len(part.samples)
        self._pairs += part.pairs
        self._longest = max(self._longest, part.longest)
        self._late |= part.late

    def describe(self, table: str | None = None) -> str:
        plan, reason = self._choice()
        lines = [
            f"{table or self.table}: {plan} for {counted(self._features, 'feature')}",
            f"{self._samples:,} samples and {self._rows:,} rows in reach make {self._pairs:,} pairs; "
            f"one sample sees at most {self._longest:,}.",
            reason,
        ]
        if self._spilled:
            lines.append("The rows outgrow the memory limit, so they wait on disk, split by key.")
        if self._reads > 1:
            lines.append(f"The features outgrow the memory limit, so the samples go in {self._reads} rounds.")
        return "\n  ".join(lines)

    def _choice(self) -> tuple[str, str]:
        if not self._functions:
            return "as-of lookup", "Only the latest row matters, so a binary search finds it."
        if self._late:
            return "sweep", "Rows become known out of order, so each is spread over the samples that see it."
        if any(AGGREGATES[name].holistic or name in ("variance", "stddev") for name in self._functions):
            return "sweep", "Windows share the work of ranking and merging their values."
        if self._longest > selections.DIRECT_ROWS:
            return (
                "sweep",
                f"Windows over {selections.DIRECT_ROWS} rows are pieced together from shared blocks.",
            )
        return (
            "range join",
            f"No window is over {selections.DIRECT_ROWS} rows, so folding each directly costs least.",
        )
