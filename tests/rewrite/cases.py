"""The queries in fixtures/rewrite.

A case starts at `-- case: name`. Its fix must give what the query gives when replayed for each sample,
or else what the SQL under `-- same as:` gives when replayed. `-- left: words` expects a reason instead.
"""

import re
from typing import NamedTuple

from tests.rewrite.shop import FIXTURES


class Case(NamedTuple):
    name: str
    sql: str
    reference: str
    left: str | None


def _case(name, body):
    left = re.search("-- left: (.*)\n", body)
    sql, _, reference = re.sub("-- left: .*\n", "", body).partition("-- same as:\n")
    return Case(name, sql, reference or sql, left and left[1])


def load(file):
    parts = re.split("-- case: (.*)\n", file.read_text())[1:]
    return [_case(name, body) for name, body in zip(parts[::2], parts[1::2], strict=True)]


CASES = [case for file in sorted(FIXTURES.glob("*.sql")) for case in load(file)]
