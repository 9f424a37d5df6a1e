"""Totals in near-linear time, however busy a key is.

Time is cut into tiles no longer than any window. A window is then the tail of one tile, some whole tiles,
and the head of another. Heads and tails are running totals inside a tile, so no partition outgrows one tile
of one key, and nothing is ever subtracted.

Trino runs a step anew for each mention, and allows a query 150 stages. So the steps form one chain, which
mentions the points once and the rows twice.
"""

from collections.abc import Sequence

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
        self.uppers = list(dict.fromkeys(window.upper for window in self.windows if window.upper))
        self.lowers = list(dict.fromkeys(window.lower for window in self.windows if window.lower))
        self.numbers = {edge: n for n, edge in enumerate([*self.uppers, *self.lowers], 1)}
        lower, upper = scan.outermost(self.windows)
        assert upper is not None
        self.lower, self.upper = lower, upper
        has_tiles = not lower or scan.width(lower, upper).most > self.size
        self.middle = len(self.numbers) + 1 if has_tiles else None
        """The number of the mark that is joined to the whole tiles, if a window can hold any."""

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
        pieces = self._pieces(self._ends(self._marks(rows, points)), rows)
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
        where = scan.in_range(self.windows, [f"{key} IS NOT NULL" for key in scan.row_keys])
        keyed = ""
        if only_for:
            keys = scan.query.step("busy_keys", select(scan.keys, f"FROM {only_for}", distinct=True))
            columns[0] = f"/*+ BROADCAST(k) */ {columns[0]}"
            keyed = joined_on(f"JOIN {keys} AS k", scan.same_keys("k", scan.row_keys))
        return scan.step("rows", select(columns, f"FROM {scan.table}", keyed, where))

    def _tile(self, time: str) -> str:
        return self.scan.clock.tile(self.scan.time(sql=time), self.size)

    def _marks(self, rows: str, points: str) -> str:
        scan = self.scan
        edges = [*self.numbers, *([self.upper] if self.middle else [])]
        own = [*scan.keys, ROW_TIME, "0 AS edge", f"NULL AS {SAMPLE_TIME}", *self.values]
        marks = select(
            [*scan.keys, self._time_of(edges), "edge", SAMPLE_TIME, *["NULL"] * len(self.values)],
            f"FROM {points}",
            scan.query.repeated("edge", range(1, len(edges) + 1)),
        )
        purpose = "The rows, and among them a numbered mark at each edge of each point's windows."
        return scan.step("marks", union(select(own, f"FROM {rows}"), marks), purpose)

    def _time_of(self, edges: Sequence[Limit]) -> str:
        """The one of the edges that `edge` numbers."""
        scan = self.scan
        if all(edge.moment.steps[-1:] == ("midnight",) and not scan.edge(edge).zoned for edge in edges):
            # Cut once, outside the CASE, where lint can see that every mark is at a midnight.
            uncut = [
                edge._replace(moment=edge.moment._replace(steps=edge.moment.steps[:-1])) for edge in edges
            ]
            return scan.clock.forms.midnight.format(x=self._time_of(uncut))
        whens = (f"WHEN {n} THEN {scan.edge(edge, SAMPLE_TIME).sql}" for n, edge in enumerate(edges, 1))
        return lines("CASE edge", *map(indented, whens), "END")

    def _ends(self, marks: str) -> str:
        """Each mark with the totals from its tile's start up to it, and from it to its tile's end."""
        scan = self.scan
        tiled = scan.step("tiled", select(["*", named(self._tile(ROW_TIME), "tile")], f"FROM {marks}"))
        columns, definitions = [*scan.point, "edge", "tile"], []
        for side, edges in (("head", self.uppers), ("tail", self.lowers)):
            if not edges:
                continue
            frame = self._frame(edges[0])
            over = f" OVER ({' '.join(frame)})"
            if scan.job.target.names_windows:
                over = f" OVER {side[0]}"
                definitions.append(lines(f"{side[0]} AS (", indented(lines(*frame)), ")"))
            columns += [named(part.over_rows(scan, [], over), self._end(part, side)) for part in self.parts]
        windows = f"WINDOW {', '.join(definitions)}" if definitions else ""
        purpose = f"Running totals inside tiles of {SECOND.times(self.size)}, from either end."
        return scan.step("ends", select(columns, f"FROM {tiled}", windows), purpose)

    def _end(self, part: Part, side: str) -> str:
        return self.scan.query.name(f"{self.parts[part]}_{side}", part)

    def _frame(self, edge: Limit) -> list[str]:
        scan, target = self.scan, self.scan.job.target
        order, extent = ROW_TIME, "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
        if "=" not in edge.operator:
            order = ROW_TIME if target.has_groups else scan.clock.ticks(scan.time(sql=ROW_TIME))
            extent = (
                f"{'GROUPS' if target.has_groups else 'RANGE'} BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
            )
        return [
            f"PARTITION BY {', '.join([*scan.keys, 'tile'])}",
            f"ORDER BY {order}" if edge.is_upper else f"ORDER BY {order} DESC",
            extent,
        ]

    def _pieces(self, ends: str, rows: str) -> str:
        scan = self.scan
        columns = [f"p.{column}" for column in scan.point]
        columns += [named(self._is_in(window), flag) for window, flag in self.flags.items()]
        columns += [named(self._piece(part), name) for part, name in self.parts.items()]
        body = select(columns, f"FROM {ends} AS p", self._whole_tiles(rows), "WHERE p.edge > 0")
        return scan.step("pieces", body, "A window is a head, whole tiles and a tail.")

    def _is_in(self, window: Window) -> str:
        edges = [edge for edge in (window.upper, window.lower) if edge]
        numbers = [self.numbers[edge] for edge in edges]
        tests = self._between(*(edge for edge in edges if edge not in (self.lower, self.upper)))
        if self.middle and not tests:
            numbers.append(self.middle)
        at_an_end = f"p.edge IN ({', '.join(map(str, numbers))})"
        return f"{at_an_end} OR ({' AND '.join(tests)})" if self.middle and tests else at_an_end

    def _piece(self, part: Part) -> str:
        choices = [f"WHEN p.edge <= {len(self.uppers)} THEN p.{self._end(part, 'head')}"]
        if self.middle:
            choices.append(f"WHEN p.edge = {self.middle} THEN t.{self.parts[part]}")
        if self.lowers:
            # True of every tail. It shows a reader, and lint, that the rest of the tile is in the past.
            is_over = f"p.tile < {self._tile(self.scan.edge(self.upper).sql)}"
            choices.append(f"WHEN {is_over} THEN p.{self._end(part, 'tail')}")
        return lines("CASE", *map(indented, choices), "END")

    def _whole_tiles(self, rows: str) -> str:
        """The join of one mark of each point to the tiles between its outermost edges."""
        if not self.middle:
            return ""
        scan, tile = self.scan, self._tile(ROW_TIME)
        sums = [named(part.over_rows(scan, []), name) for part, name in self.parts.items()]
        columns = [*scan.keys, named(tile, "tile"), f"{self.middle} AS edge", *sums]
        tiles = scan.step(
            "tiles", select(columns, f"FROM {rows}", f"GROUP BY {', '.join([*scan.keys, tile])}")
        )
        conditions = [*scan.same_keys("p", [f"t.{key}" for key in scan.keys]), "p.edge = t.edge"]
        if self.lower:
            count = -(-scan.width(self.lower, self.upper).most // self.size)
            columns = [*scan.keys, "tile", "edge", *self.parts.values()]
            tiles = in_two_blocks(scan, tiles, columns, f"FLOOR(tile / {count}) + shift")
            conditions.append(f"FLOOR(p.tile / {count}) = t.block")
        return joined_on(f"LEFT JOIN {tiles} AS t", [*conditions, *self._between(self.lower, self.upper)])

    def _between(self, *edges: Limit | None) -> list[str]:
        return [f"t.tile {edge.operator[0]} {self._tile(self.scan.edge(edge).sql)}" for edge in edges if edge]
