"""Each planted mistake is really there, by measures that owe nothing to the audit."""

import pandas as pd
import pytest

from pitlint import PitlintError, demo
from pitlint.demos import seven_leaks
from pitlint.demos.loans import SOURCES, loans


def mistakes_in(table):
    train, test = table[table.split == "train"], table[table.split == "test"]
    details = ["amount", "down_payment", "income"]
    returning = table[table.duplicated("customer_id", keep=False)]
    present = {
        "time": test.applied_at.min() - train.applied_at.max() < pd.Timedelta(days=60),
        "target-encoding": "merchant_risk" in table,
        "preprocessing": (table.income % 1 > 0).any(),
        "group": test.customer_id.isin(train.customer_id).any(),
        "duplicate": len(train.merge(test, on=details)) > 0,
        "proxy": "collection_calls" in table,
        "external": returning.groupby("customer_id").bureau_score.nunique().max() == 1,
    }
    return tuple(source for source, is_there in present.items() if is_there)


@pytest.mark.parametrize("planted", [(), *((source,) for source in SOURCES), SOURCES], ids=str)
def test_only_the_planted_mistakes_are_present(planted):
    tables = loans(planted, rows=3000)
    assert mistakes_in(tables.leaky) == planted
    assert mistakes_in(tables.honest) == ()


def test_a_seed_gives_one_table():
    first = loans(SOURCES, seed=3, rows=1000).leaky
    assert first.equals(loans(SOURCES, seed=3, rows=1000).leaky)
    assert not first.equals(loans(SOURCES, seed=4, rows=1000).leaky)


def test_the_demo_prints_what_it_measured(monkeypatch):
    monkeypatch.setattr(seven_leaks, "loans", lambda planted: loans(planted, rows=4000))
    lines = []
    clean, *single, together = demo(seven_leaks=True, show=lines.append)
    assert clean.named == ()
    assert [outcome.planted for outcome in single] == [(source,) for source in SOURCES]
    assert together.leaky_auc > together.honest_auc + 0.2
    assert "proxy" in together.named
    assert f"all seven {together.leaky_auc:.3f} {together.honest_auc:.3f}" in " ".join(
        " ".join(lines).split()
    )


def test_the_loans_take_no_folder(tmp_path):
    with pytest.raises(PitlintError, match="takes no folder"):
        demo(tmp_path, seven_leaks=True)
