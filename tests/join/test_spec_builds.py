"""Specs against the brute-force oracle."""

import pytest

import pitlint
from tests.conformance.cases import CASES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("name", CASES)
def test_conformance(name):
    case = CASES[name]
    assert case.differences(pitlint.build(case.spec, tables=case.tables), in_order=True) == []
