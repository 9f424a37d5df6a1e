import pytest

from pitlint.sql.parsing import parse_script

TEMPLATE = """{DEFAULT @days = 30}
SELECT a {@wide & !@short} ? {, b {@kind IN ('x', 'y')} ? {, c} : {, d}} : {, e}
FROM t {(@days != 0) | @wide} ? {WHERE n < @days}"""


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "SELECT a, e FROM t WHERE n < 30"),
        ({"days": 0}, "SELECT a, e FROM t"),
        ({"wide": True, "kind": "y", "days": 0}, "SELECT a, b, c FROM t WHERE n < 0"),
        ({"wide": True, "kind": "z"}, "SELECT a, b, d FROM t WHERE n < 30"),
        ({"wide": True, "short": True}, "SELECT a, e FROM t WHERE n < 30"),
    ],
)
def test_branches(variables, expected):
    script = parse_script(TEMPLATE, dialect="tsql", variables=variables)
    assert [statement.sql() for statement in script.statements] == [expected]


def test_positions_refer_to_the_template_and_unset_names_are_stated():
    script = parse_script(TEMPLATE, dialect="tsql")
    assert script.position(script.span(script.statements[0].args["where"]).start) == (3, 34)
    assert "`@wide`" in script.assumptions[0]
