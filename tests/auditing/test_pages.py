import re

import numpy as np
import pandas as pd
import pytest

import pitlint
from pitlint.catalogue import codes_for, pages
from tests.auditing.tables import SPLIT, plain


def examples():
    for rule in map(pages().get, sorted(codes_for("PIT2"))):
        for section in rule.text.split("\n## ")[1:]:
            heading = section.partition("\n")[0]
            for code in re.findall(r"```python\n(.*?)```", section, re.DOTALL):
                yield pytest.param(rule, code, heading == "Leaky", id=f"{rule.code} {heading}")


@pytest.mark.parametrize(("rule", "code", "leaks"), list(examples()))
def test_example(rule, code, leaks):
    random = np.random.default_rng(0)
    names = {"df": plain(random, 4000), "random": random, "np": np, "pd": pd}
    exec(code, names)
    group = "shop" if rule.name == "shared-groups" else None
    report = pitlint.audit(names["df"], label="y", time="at", group=group, **SPLIT)
    assert (rule.code in {finding.code for finding in report.findings}) == leaks
