"""Made-up loan applications, with each source of leakage planted the way it arises in practice."""

from collections.abc import Collection
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit
from sklearn.neighbors import NearestNeighbors

from pitlint.durations import DAY
from pitlint.findings import Source

SOURCES: tuple[Source, ...] = get_args(Source)
LABEL, TIME, GROUP, SPLIT = "defaulted", "applied_at", "customer_id", "split"
LABEL_DELAY_DAYS = 60

_START = pd.Timestamp("2022-01-01")
_DAYS = 790  # 26 months
_FIRST_TEST_DAY = 600
_REGIONS = np.array(["north", "east", "south", "west", "centre", "islands"])
_MEASURES = ["amount", "down_payment", "income", "age", "months_at_address", "bureau_score", "funding_rate"]


class Loans(NamedTuple):
    """Two tables about the same loans. The `split` column of each holds `train` or `test`."""

    leaky: pd.DataFrame
    honest: pd.DataFrame


def loans(planted: Collection[Source] = (), *, seed: int = 0, rows: int = 16_000) -> Loans:
    """With nothing planted, the two tables are the same."""
    random = np.random.default_rng(seed)
    table = _applications(random, rows, fraud_waves="time" in planted)
    honest = _split(table, random, shuffled=False, keep_returning=False)
    if "external" in planted:
        table["bureau_score"] = _bureau_score_today(table, random)
    if "proxy" in planted:
        table["collection_calls"] = random.poisson(np.where(table[LABEL], 2.2, 0.15))
    if "target-encoding" in planted:
        table["merchant_risk"] = table.groupby("merchant_id")[LABEL].transform("mean")
    if "duplicate" in planted:
        table = _with_rows(table, _resubmissions(table, random))
    if "preprocessing" in planted:
        table = _with_rows(table, _smote_rows(table, random))
    return Loans(_split(table, random, shuffled="time" in planted, keep_returning="group" in planted), honest)


def _applications(random: Generator, rows: int, *, fraud_waves: bool) -> pd.DataFrame:
    people = _customers(random, rows)
    merchants = rows // 6
    merchant = random.integers(merchants, size=rows)
    day = np.sort(random.uniform(0, _DAYS, rows))
    amount = random.lognormal(6.8, 0.6, rows)
    down_share = random.beta(2, 8, rows)
    term = random.choice([6, 12, 18, 24], rows)
    region = random.integers(len(_REGIONS), size=rows)
    risk = (
        people["hidden_risk"]
        + random.normal(0, 0.2, merchants)[merchant]
        + 0.7 * np.log(amount / people["income"] * 45)
        - 3.0 * down_share
        + 0.03 * term
        - 0.01 * (people["score"] - 650)
        - 3.3
    )
    if fraud_waves:
        # A ring works one region for a fortnight and moves on, so the past says nothing of the next wave.
        under_attack = random.random((_DAYS // 14 + 1, len(_REGIONS))) < 0.2
        risk += 3.5 * under_attack[(day // 14).astype(int), region] - 1
    return pd.DataFrame(
        {
            "application_id": np.arange(1, rows + 1),
            TIME: _START + pd.to_timedelta((day * DAY.seconds).astype(int), unit="s"),
            GROUP: people[GROUP],
            "merchant_id": np.char.mod("M%05d", merchant),
            "region": _REGIONS[region],
            "amount": amount.round(2),
            "down_payment": (amount * down_share).round(2),
            "term_months": term,
            "income": people["income"].round(),
            "age": (people["age"] + day / 365).round(1),
            "months_at_address": (people["months_at_address"] + day / 30).round(),
            "bureau_score": (people["score"] + random.normal(0, 12, rows)).round(),
            "funding_rate": (2 + np.cumsum(random.exponential(0.004, _DAYS)))[day.astype(int)].round(3),
            LABEL: (random.random(rows) < expit(risk)).astype(int),
        }
    )


def _customers(random: Generator, rows: int) -> pd.DataFrame:
    """The applicant of each row. Most apply once; a few come back many times."""
    count = rows * 2
    everyone = pd.DataFrame(
        {
            GROUP: np.char.mod("C%06d", np.arange(count)),
            "income": random.lognormal(10.6, 0.45, count),
            "age": random.uniform(19, 68, count),
            "months_at_address": random.exponential(70, count),
            "score": random.normal(650, 60, count),
            "hidden_risk": random.normal(0, 2.2, count),
        }
    )
    appetite = np.where(random.random(count) < 0.008, 100.0, 1.0)
    return everyone.sample(rows, replace=True, weights=appetite, random_state=random, ignore_index=True)


def _bureau_score_today(table: pd.DataFrame, random: Generator) -> "pd.Series[Any]":
    """One bureau file, bought when the table was built: it holds each default that was reported by then."""
    days_to_report = random.uniform(LABEL_DELAY_DAYS, 240, len(table))
    reported = table[LABEL] * (_day(table) + days_to_report < _DAYS + LABEL_DELAY_DAYS)
    latest = table.groupby(GROUP)["bureau_score"].transform("last")
    return latest - 130 * reported.groupby(table[GROUP]).transform("max")


def _resubmissions(table: pd.DataFrame, random: Generator) -> pd.DataFrame:
    """A migration loads old applications again, under new accounts and with the date of the load."""
    copies = table[_day(table) < _FIRST_TEST_DAY].sample(frac=0.25, random_state=random)
    copies[GROUP] = "R" + copies["application_id"].astype(str)
    copies[TIME] = _START + pd.to_timedelta(random.integers(_FIRST_TEST_DAY, _DAYS, len(copies)), unit="D")
    return copies


def _smote_rows(table: pd.DataFrame, random: Generator) -> pd.DataFrame:
    """Defaults made up between real ones and their neighbours, before anyone has thought of a split."""
    defaults = table[table[LABEL] == 1]
    measures = [*_MEASURES, *table.columns.intersection(["merchant_risk"])]
    points = defaults[measures].to_numpy()
    neighbours = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(return_distance=False)
    base = random.integers(len(defaults), size=2 * len(defaults))
    toward = neighbours[base, random.integers(5, size=len(base))]
    step = random.random(len(base))
    times = defaults[TIME].to_numpy()
    made = defaults.iloc[base].copy()
    made[measures] = points[base] + step[:, None] * (points[toward] - points[base])
    made[TIME] = times[base] + step * (times[toward] - times[base])
    made[GROUP] = np.char.mod("S%06d", np.arange(len(made)))
    return made


def _with_rows(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    joined = pd.concat([table, added]).sort_values(TIME, kind="stable", ignore_index=True)
    return joined.assign(application_id=np.arange(1, len(joined) + 1))


def _split(table: pd.DataFrame, random: Generator, *, shuffled: bool, keep_returning: bool) -> pd.DataFrame:
    if shuffled:
        unit, _ = pd.factorize(table["application_id" if keep_returning else GROUP])
        test = pd.Series(random.random(len(table))[unit] < 0.25, index=table.index)
        train = ~test
    else:
        test = _day(table) >= _FIRST_TEST_DAY
        train = _day(table) < _FIRST_TEST_DAY - LABEL_DELAY_DAYS
        if not keep_returning:
            test &= ~table[GROUP].isin(table.loc[train, GROUP])
    return table.assign(split=np.where(test, "test", "train"))[train | test].reset_index(drop=True)


def _day(table: pd.DataFrame) -> "pd.Series[float]":
    return (table[TIME] - _START).dt.total_seconds() / DAY.seconds
