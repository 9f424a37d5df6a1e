"""Every setting that bears on what is known, crossed with the others, and tables that show each edge."""

import random
from datetime import datetime, timedelta
from itertools import combinations
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

TYPES = ("TIMESTAMP", "DATE", "TIMESTAMPTZ")
CHOICES = {
    "t": TYPES,
    "happened": TYPES,
    "loaded": (None, *TYPES),
    "ended": (None, *TYPES),
    "rated_at": (None, *TYPES),
    "delay": (None, "6h", "1d", "1mo"),
    "grain": (None, "day", "instant"),
    "kind": (None, "static"),
    "bound": ("<=", "<"),
    "offset": (None, "6h", "1d"),
    "label_delay": ("0s", "6h", "1d"),
    "timezone": ("UTC", "Asia/Tokyo", "America/New_York"),
}
"""A column's choices are its types, with None for a table that declares no such column."""
_EVENT_TIMES = ("happened", "loaded", "ended", "rated_at")
_STEP = timedelta(hours=3)


class World(NamedTuple):
    chosen: dict
    start: datetime = datetime(2025, 2, 14)
    """The midnight around which the samples lie."""

    def __str__(self):
        return ",".join(f"{name}={value}" for name, value in self.chosen.items() if value)

    def has(self, name):
        return self.chosen.get(name) is not None

    def hours(self, name):
        return {"6h": 6, "1d": 24}.get(self.chosen.get(name), 0)

    def settings(self, *, dates=False):
        """With `dates`, the config says which columns are DATEs, as it must where there is no data."""
        chosen = self.chosen.get
        samples = {"table": "samples", "time": "t", "id": "id", "keys": ["u"], "label": "y"}
        samples |= {name: chosen(name) for name in ("offset", "label_delay")}
        events = {
            "time": "happened",
            "available_at": chosen("loaded") and "loaded",
            "valid_to": chosen("ended") and "ended",
            "known_at": chosen("rated_at") and {"rating": "rated_at"},
            **{name: chosen(name) for name in ("delay", "grain", "kind")},
        }
        if dates:
            samples["dates"] = ["t"] * (chosen("t") == "DATE")
            events["dates"] = [name for name in _EVENT_TIMES if chosen(name) == "DATE"]
        general = {"dialect": "duckdb", "bound": chosen("bound"), "timezone": chosen("timezone")}
        return {**_given(general), "samples": _given(samples), "tables": {"e": _given(events)}}

    def tables(self):
        """Each time of a row runs over a grid while its others stay out of the way, so any slack shows."""
        centre = self.start.replace(month=self.start.month - (self.chosen.get("delay") == "1mo"))
        early, late = centre - timedelta(days=9), self.start + timedelta(days=9)
        rows = [(early, late, None, None), (late, early, None, None), (None, None, None, None)]
        for time in (centre + _STEP * step for step in range(-28, 29)):
            rows += [(time, early, None, None), (early, time, None, None), (time, time, None, None)]
            rows += [(early, early, time, None), (early, early, None, time)]
        events = {name: self._column(name, [row[at] for row in rows]) for at, name in enumerate(_EVENT_TIMES)}
        events |= {"u": [1] * len(rows), "n": range(len(rows)), "rating": [row[3] and 5 for row in rows]}
        events["is_old"] = [row[0] == early for row in rows]
        steps = range(0, 40, 8) if self.chosen["t"] == "DATE" else (0, 0, 2, 4, 6, 7, 8, 14, 15)
        times = [self.start - timedelta(days=2 * (self.chosen["t"] == "DATE")) + _STEP * n for n in steps]
        samples = {"id": range(len(times)), "u": [1] * len(times), "t": self._column("t", times)}
        return {
            "samples": pa.table(samples | {"y": [2**n for n in range(len(times))]}),
            "e": pa.table(events),
        }

    def _column(self, name, times):
        kind, zone = self.chosen.get(name), self.chosen.get("timezone", "UTC")
        if kind == "DATE":
            return pa.array([time and time.date() for time in times], pa.date32())
        if kind == "TIMESTAMPTZ":
            zoned = [time and time.replace(tzinfo=ZoneInfo(zone)) for time in times]
            return pa.array(zoned, pa.timestamp("us", "UTC"))
        return pa.array(times, pa.timestamp("us"))


def _given(settings):
    return {name: value for name, value in settings.items() if value is not None}


def crossed(seed):
    """Few worlds, in which each value of each setting meets each value of every other."""
    rng = random.Random(seed)
    pairs = combinations(CHOICES.items(), 2)
    unmet = {((one, a), (other, b)) for (one, some), (other, more) in pairs for a in some for b in more}

    def gain(chosen):
        return len(unmet.intersection(combinations(chosen.items(), 2)))

    while unmet:
        chosen = {name: rng.choice(values) for name, values in CHOICES.items()} | dict(min(unmet, key=repr))
        for name in rng.sample(sorted(CHOICES), len(CHOICES)) * 2:
            chosen = max((chosen | {name: value} for value in (chosen[name], *CHOICES[name])), key=gain)
        unmet.difference_update(combinations(chosen.items(), 2))
        yield World(chosen)
