"""Totals in near-linear time, however busy a key is.

Time is cut into tiles no longer than any window. A window is then the tail of one tile, some whole tiles,
and the head of another. Heads and tails are running totals inside a tile, so no partition outgrows one tile
of one key, and nothing is ever subtracted.
"""

from collections.abc import Iterator, Sequence

from pitlint.durations import DAY, SECOND
from pitlint.join.aggregates import COUNT, SPREAD, SUM
from pitlint.join.emit.pairs import Pairs, flag_name, in_two_blocks
from pitlint.join.emit.query import clause, indented, lines, named, only_if, select, union
from pitlint.join.emit.scans import ROW_TIME, SAMPLE_TIME, Scan, joined_on
from pitlint.join.emit.states import Part, Total
from pitlint.join.emit.windows import Window
from pitlint.join.plan import Limit

MOST_TILES = 128
"""In one window. Windows that differ by more than this factor are tiled apart."""
_WHOLE_PAST = 3 * 365 * DAY.seconds
"""The history that tiles are sized for, when a window has no start."""
QUIET = 64
"""So many points of a key in one block are joined to their rows directly, where that is the cheaper way."""


def shortest(scan: Scan, window: Window) -> int:
    """The seconds that a tile may span for this window; 0 or less if it cannot be tiled."""
    if window.others or not window.upper or not scan.can_cut_time:
        return 0
    return scan.width(window.lower, window.upper).least if window.lower else _WHOLE_PAST


def tiled_totals(scan: Scan, totals: Sequence[Total]) -> str:
    """The name of a step that holds the totals for each point."""
    tiling = _Tiling(scan, totals)
    if not (scan.job.target.costly_windows and scan.keys):
        return scan.step("totals", tiling.totals(scan.points()))
    quiet, busy = tiling.split_points()
    pairs = Pairs(scan, quiet, tiling.windows, tiling.values)
    return scan.step("totals", union(pairs.grouped(totals), tiling.totals(busy, few_keys=True)))


class _Tiling:
    def __init__(self, scan: Scan, totals: Sequence[Total]) -> None:
        self.scan, self.wanted = scan, totals
        self.windows = list(dict.fromkeys(total.window for total in totals))
        self.spreads = [total for total in totals if total.part.state == SPREAD]
        for_means = [Part(total.part.value, state) for total in self.spreads for state in (COUNT, SUM)]
        self.parts = {part: part.name(scan) for part in [*(total.part for total in totals), *for_means]}
        self.values = {part.value.name: part.value.sql for part in self.parts}
        widths = [shortest(scan, window) for window in self.windows]
        self.longest = max(widths)
        self.size = min(*widths, max(7, self.longest // DAY.seconds // 32) * DAY.seconds)
        self.flags = {window: flag_name(scan, window) for window in self.windows}

    def split_points(self) -> tuple[str, str]:
        scan = self.scan
        time = scan.job.of_sample(scan.job.plan.now.column)
        block = scan.clock.tile(scan.job.moment(scan.job.plan.now), self.longest)
        partition = ", ".join([*scan.sample_keys, block])
        place = f"DENSE_RANK() OVER (PARTITION BY {partition} ORDER BY {time}) AS place"
        columns = [*scan.sample_keys, time]
        present = clause("WHERE", [f"{column} IS NOT NULL" for column in columns])
        body = select([*map(named, columns, scan.point), place], f"FROM {scan.job.samples}", present)
        purpose = (
            f"A key's first {QUIET} sample times in a block are joined to their rows; the rest use tiles."
        )
        ranked = scan.query.step("points", body, purpose)
        quiet, busy = (
            scan.query.step(name, select(scan.point, f"FROM {ranked}", f"WHERE place {test}", distinct=True))
            for name, test in (("quiet_points", f"<= {QUIET}"), ("busy_points", f"> {QUIET}"))
        )
        return quiet, busy

    def totals(self, points: str, *, few_keys: bool = False) -> str:
        scan, rows = self.scan, self._rows(points if few_keys else None)
        arms = [
            *self._ends(rows, points, "head", [window.upper for window in self.windows]),
            *self._whole_tiles(rows, points),
            *self._ends(rows, points, "tail", [window.lower for window in self.windows]),
        ]
        pieces = scan.step("pieces", union(*arms), "A window is a head, whole tiles and a tail.")
        means = {
            total: scan.query.name(f"{total.part.value.name}_mean_{total.window.label}", total)
            for total in self.spreads
        }
        if means:
            columns = [named(self._mean(total), name) for total, name in means.items()]
            pieces = scan.step("centred", select(["*", *columns], f"FROM {pieces}"))
        merged = (
            named(total.part.merged(scan, [self.flags[total.window]], means.get(total, "")), total.name(scan))
            for total in self.wanted
        )
        return select([*scan.point, *merged], f"FROM {pieces}", f"GROUP BY {', '.join(scan.point)}")

    def _mean(self, total: Total) -> str:
        frame = f"OVER (PARTITION BY {', '.join(self.scan.point)})"
        names = (self.parts[Part(total.part.value, state)] for state in (SUM, COUNT))
        amount, count = (f"SUM({only_if([self.flags[total.window]], name)}) {frame}" for name in names)
        return f"CAST({amount} AS {self.scan.job.target.double}) / NULLIF({count}, 0)"

    def _rows(self, only_for: str | None) -> str:
        scan = self.scan
        columns = [*map(named, scan.row_keys, scan.keys), named(scan.time().sql, ROW_TIME)]
        columns += [named(sql, name) for name, sql in self.values.items()]
        where = [*(f"{key} IS NOT NULL" for key in scan.row_keys), *scan.in_range(self.windows)]
        if not scan.in_range(self.windows):
            where.append(f"{scan.time().sql} IS NOT NULL")
        keyed = ""
        if only_for:
            keys = scan.query.step("busy_keys", select(scan.keys, f"FROM {only_for}", distinct=True))
            columns[0] = f"/*+ BROADCAST(k) */ {columns[0]}"
            keyed = joined_on(f"JOIN {keys} AS k", scan.same_keys("k", scan.row_keys))
        return scan.step("rows", select(columns, f"FROM {scan.table}", keyed, clause("WHERE", where)))

    def _tile(self, time: str) -> str:
        return self.scan.clock.tile(self.scan.time(sql=time), self.size)

    def _ends(self, rows: str, points: str, kind: str, edges: Sequence[Limit | None]) -> Iterator[str]:
        """The pieces from a tile's start to each upper edge, or from each lower edge to a tile's end."""
        scan, numbers = self.scan, {edge: n for n, edge in enumerate(dict.fromkeys(filter(None, edges)), 1)}
        if not numbers:
            return
        nulls = ["NULL"] * len(self.values)
        own = [*scan.keys, ROW_TIME, "0 AS edge", f"NULL AS {SAMPLE_TIME}", *self.values]
        marks = (
            select(
                [*scan.keys, scan.edge(edge, SAMPLE_TIME).sql, str(n), SAMPLE_TIME, *nulls], f"FROM {points}"
            )
            for edge, n in numbers.items()
        )
        purpose = "The rows, and among them a numbered mark at each edge of each point's windows."
        marked = scan.step(f"{kind}_marks", union(select(own, f"FROM {rows}"), *marks), purpose)
        reach = "up to each window's end" if kind == "head" else "from each window's start on"
        purpose = f"Running totals inside tiles of {SECOND.times(self.size)}, {reach}."
        step = scan.step(f"{kind}s", self._running(marked, next(iter(numbers))), purpose)
        flags = (f"edge = {numbers[edge]}" if edge else "FALSE" for edge in edges)
        columns = [*scan.point, *map(named, flags, self.flags.values()), *self.parts.values()]
        yield select(columns, f"FROM {step}", "WHERE edge > 0")

    def _running(self, marked: str, edge: Limit) -> str:
        scan, target = self.scan, self.scan.job.target
        order, extent = ROW_TIME, "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
        if "=" not in edge.operator:
            order = ROW_TIME if target.has_groups else scan.clock.ticks(scan.time(sql=ROW_TIME))
            extent = (
                f"{'GROUPS' if target.has_groups else 'RANGE'} BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
            )
        frame = [
            f"PARTITION BY {', '.join([*scan.keys, self._tile(ROW_TIME)])}",
            f"ORDER BY {order}" if edge.is_upper else f"ORDER BY {order} DESC",
            extent,
        ]
        over, definition = " OVER w", lines("WINDOW w AS (", indented(lines(*frame)), ")")
        if not target.names_windows:
            over, definition = f" OVER ({' '.join(frame)})", ""
        running = (named(part.over_rows(scan, [], over), name) for part, name in self.parts.items())
        return select([*scan.point, "edge", *running], f"FROM {marked}", definition)

    def _whole_tiles(self, rows: str, points: str) -> Iterator[str]:
        scan, tile = self.scan, self._tile(ROW_TIME)
        lower, upper = scan.outermost(self.windows)
        conditions = [*scan.same_keys("p", [f"t.{key}" for key in scan.keys]), *self._between(lower, upper)]
        if lower and upper and scan.width(lower, upper).most <= self.size:
            return
        sums = [named(part.over_rows(scan, []), name) for part, name in self.parts.items()]
        grouped = f"GROUP BY {', '.join([*scan.keys, tile])}"
        tiles = scan.step("tiles", select([*scan.keys, named(tile, "tile"), *sums], f"FROM {rows}", grouped))
        if lower and upper:
            count = -(-scan.width(lower, upper).most // self.size)
            last_tile = self._tile(scan.edge(upper, SAMPLE_TIME).sql)
            points = in_two_blocks(scan, points, f"FLOOR({last_tile} / {count})")
            conditions.append(f"p.block = FLOOR(t.tile / {count})")
        tests = (self._between(window.lower, window.upper) for window in self.windows)
        flags = (" AND ".join(test for test in each if test not in conditions) or "TRUE" for each in tests)
        columns = [*(f"p.{c}" for c in scan.point), *flags, *(f"t.{name}" for name in self.parts.values())]
        yield select(columns, f"FROM {points} AS p", joined_on(f"JOIN {tiles} AS t", conditions))

    def _between(self, *edges: Limit | None) -> list[str]:
        return [f"t.tile {edge.operator[0]} {self._tile(self.scan.edge(edge).sql)}" for edge in edges if edge]
