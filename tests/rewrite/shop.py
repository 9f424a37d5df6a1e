"""A small shop, and what a query gives on it now and at each sample's time."""

import random
import tomllib
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path

import pyarrow as pa

import pitlint
from tests.oracle.history import History

FIXTURES = Path(__file__).parents[2] / "fixtures" / "rewrite"
CONFIG = FIXTURES / "shop.toml"


def fix(sql, **options):
    return pitlint.fix(text=sql, **{"config": CONFIG, **options})


@cache
def tables():
    """Samples repeat, orders lie on window edges, user 4's events all come late and user 5 has none."""
    rng = random.Random(3)

    def moment(start=datetime(2024, 11, 20), days=130):
        return start + timedelta(minutes=rng.randrange(days * 1440))

    def events(count, time):
        rows = (
            {"user_id": rng.randint(1, 4), time: moment(), "amount": rng.randint(1, 200) / 2}
            for _ in range(count)
        )
        return [row for row in rows if row["user_id"] < 4 or row[time] > datetime(2025, 2, 25)]

    moments = [(user, moment(datetime(2025, 1, 1), 50)) for user in (1, 1, 1, 2, 2, 2, 3, 3, 4, 5)]
    moments += [moments[0], (2, moments[1][1])]
    samples = [
        {"sample_id": at, "user_id": user, "event_time": time, "merchant_id": at % 2, "label": at % 3 % 2}
        for at, (user, time) in enumerate(moments)
    ]
    edges = [
        {"user_id": u, "dt": t - timedelta(days), "amount": 7.5} for u, t in moments[3:8] for days in (0, 30)
    ]
    orders = [
        {**row, "order_id": at, "channel": rng.choice(["web", "app"]), "delivered_at": moment(row["dt"], 10)}
        for at, row in enumerate(events(240, "dt") + edges)
    ]
    tiers = []
    for user in (1, 2, 3):
        starts = sorted(moment() for _ in range(5))
        versions = zip(starts, [*starts[1:], None], strict=True)
        tiers += [
            {
                "user_id": user,
                "valid_from": start,
                "valid_to": end,
                "tier": 10 * user + at,
                "is_current": not end,
            }
            for at, (start, end) in enumerate(versions)
            if at != user
        ]
    days = [date(2024, 12, 1) + timedelta(day) for day in range(110)]
    return {
        "samples": samples,
        "orders": orders,
        "payments": events(90, "paid_at"),
        "scores": [{"score": row.pop("amount"), **row} for row in events(40, "scored_at")],
        "shipments": [
            {**row, "loaded_at": moment(row["shipped_at"], 9)} for row in events(160, "shipped_at")
        ],
        "daily": [{"user_id": u, "dt": day, "clicks": rng.randint(1, 50)} for u in (1, 2, 3) for day in days],
        "clicks": events(200, "clicked_at"),
        "tiers": tiers,
        "users": [{"user_id": user, "country": "aabbc"[user - 1]} for user in range(1, 6)],
    }


@cache
def _history():
    arrow = {name: pa.Table.from_pylist(rows) for name, rows in tables().items()}
    upkeep = {"tiers": lambda row: row | {"is_current": row["valid_to"] is None}}
    return History(tomllib.loads(CONFIG.read_text()), arrow, upkeep)


def run(sql, at=None):
    return _history().run(sql, at)


def replayed(sql):
    return _history().replayed(sql)
