import numpy as np
import pyarrow as pa
import pytest

import pitlint
from pitlint.auditing.amounts import read_amounts


def findings(amounts, labels):
    return pitlint.audit(pa.table({"refund": amounts, "y": labels}), label="y").findings


@pytest.mark.parametrize("spelling", ["{:.2f}", "${:,.2f}", "{:.2f} %"])
def test_a_leak_is_seen_through_signs_and_a_stray_cell(spelling):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=400)
    numbers = (random.uniform(0, 1000, 400) + 900 * labels).round(2).tolist()[1:]
    clean = findings([None, *numbers], labels)
    assert "PIT208" in [finding.code for finding in clean]
    assert findings(["about 12", *map(spelling.format, numbers)], labels) == clean


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,50 €", "-0,25 €", None], [1234.5, -0.25, None]),
        (["007", "012"], None),
        (["N14228", "N24211"], None),
        (["12", "refused"], None),
    ],
)
def test_which_text_is_numbers(cells, numbers):
    found = read_amounts(pa.chunked_array([cells]))
    assert (found and found.to_pylist()) == numbers
