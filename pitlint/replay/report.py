"""What `verify` returns. These structs are its JSON, field for field."""

from msgspec import Struct

from pitlint.findings import Report


class Coverage(Struct, frozen=True, kw_only=True):
    replays: int
    times_checked: int
    times: int
    """The distinct sample times."""
    samples_checked: int
    samples: int
    """0 under a cutoff."""
    samples_without_time: int
    rows_compared: int
    seed: int

    def __str__(self) -> str:
        rows = f"compared {self.rows_compared:,} output {'row' if self.rows_compared == 1 else 'rows'}"
        if not self.samples:
            return f"Replayed the query at its cutoff, and {rows}."
        samples = f"{self.samples_checked:,} of {self.samples:,} samples"
        untimed = (
            f" {self.samples_without_time:,} without a time cannot be checked."
            if self.samples_without_time
            else ""
        )
        if self.replays == self.times:
            return f"Replayed every sample time ({self.times:,}): checked {samples}, and {rows}.{untimed}"
        return (
            f"Replayed {self.replays:,} of {self.times:,} sample times (seed {self.seed}): "
            f"checked {samples}, and {rows}.{untimed} --cutoffs N replays more."
        )


class LeakedColumn(Struct, frozen=True, kw_only=True):
    """An output column that comes out differently on the data as it stood."""

    column: str
    rows_changed: int
    share: float
    """Of the rows compared."""
    sample: dict[str, str]
    """The columns that identify one such row."""
    value: str | None
    value_then: str | None
    sources: tuple[str, ...]
    """The tables responsible, or `now()`."""


class Impact(Struct, frozen=True):
    """The probe model's AUC on the query's features, and on those of its fix."""

    auc: float
    fixed_auc: float
    left_out: tuple[str, ...] = ()
    """The columns that still leak after the fix, and so have no part in `fixed_auc`."""

    def __str__(self) -> str:
        unreal = self.auc - self.fixed_auc
        verdict = f"{unreal:.3f} was never real" if unreal >= 0.0005 else "none of it comes from a leak"
        without = f" and without {', '.join(self.left_out)}" if self.left_out else ""
        return f"AUC {self.auc:.3f} as written, {self.fixed_auc:.3f} once fixed{without}: {verdict}."


class VerifyReport(Report, kw_only=True):
    coverage: Coverage
    leaks: list[LeakedColumn] = []
    not_rewound: list[str] = []
    impact: Impact | None = None

    def __str__(self) -> str:
        return self.render()

    def render(self, format: str = "text", sources: dict[str, str] | None = None) -> str:
        from pitlint.report import render

        closing = "".join(f"{line}\n" for line in (self.coverage, self.impact) if line and format == "text")
        return render(self, format, sources) + closing
