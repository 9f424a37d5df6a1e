"""A small shop, and the right answer for any query: run it for each sample, on that moment's data."""

import random
import re
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa

import pitlint

FIXTURES = Path(__file__).parents[2] / "fixtures" / "rewrite"
CONFIG = FIXTURES / "shop.toml"
TODAY = datetime(2025, 4, 5)
_AS_IT_STOOD = {
    "samples": "* REPLACE (IF(event_time + INTERVAL 7 DAY <= t, label, NULL) AS label) "
    "FROM x WHERE event_time <= t",
    "orders": "* REPLACE (IF(delivered_at <= t, delivered_at, NULL) AS delivered_at) FROM x WHERE dt <= t",
    "payments": "* FROM x WHERE paid_at <= t",
    "scores": "* FROM x WHERE scored_at <= t",
    "shipments": "* FROM x WHERE loaded_at <= t",
    "daily": "* FROM x WHERE dt + INTERVAL 1 DAY <= t",
    "clicks": "* FROM x WHERE clicked_at + INTERVAL 2 DAY <= t",
    "tiers": "* REPLACE (IF(valid_to <= t, valid_to, NULL) AS valid_to, "
    "(valid_to <= t) IS NOT TRUE AS is_current) FROM x WHERE valid_from <= t",
    "users": "* FROM x",
}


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
def _database(at):
    database = duckdb.connect(config={"threads": 1})
    for name, rows in tables().items():
        database.register("x", pa.Table.from_pylist(rows))
        query = re.sub(r"\bt\b", f"TIMESTAMP '{at}'", _AS_IT_STOOD[name]) if at else "* FROM x"
        database.execute(f"CREATE TABLE {name} AS SELECT {query}")
    return database


def run(sql, at=None):
    """The rows as dicts in the order of `sample_id`, on all the data or on what was known `at` a time."""
    now = at or TODAY
    sql = re.sub(r"(?i)now\(\)|current_timestamp", f"TIMESTAMP '{now}'", sql)
    sql = re.sub("(?i)current_date", f"DATE '{now.date()}'", sql)
    with _database(at).cursor() as cursor:
        found = cursor.execute(sql).fetchall()
        names = [column[0] for column in cursor.description]
    return as_rows(names, found)


def as_rows(names, found):
    names = [name + "'" * names[:at].count(name) for at, name in enumerate(names)]
    plain = ([round(value, 7) if isinstance(value, float) else value for value in row] for row in found)
    return sorted((list(zip(names, row, strict=True)) for row in plain), key=_order)


def _order(row):
    return dict(row).get("sample_id", 0), repr(row)


def replayed(sql):
    """Each sample's row as the query would have given it at that sample's time, with today's label."""
    labels = {dict(row)["sample_id"]: dict(row).get("label") for row in run(sql)}
    rows = []
    for time in {sample["event_time"] for sample in tables()["samples"]}:
        ids = {sample["sample_id"] for sample in tables()["samples"] if sample["event_time"] == time}
        rows += [
            [(name, labels[dict(row)["sample_id"]] if name == "label" else value) for name, value in row]
            for row in run(sql, time)
            if dict(row)["sample_id"] in ids
        ]
    return sorted(rows, key=_order)
