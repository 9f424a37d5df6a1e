"""A stored table that this file reads through another file, such as a dbt staging model.

  SELECT user_id, dt AS ordered_at FROM orders  -- in stg_orders.sql
  SELECT s.sample_id, COUNT(o.user_id) FROM samples s LEFT JOIN {{ ref('stg_orders') }} o
  ON o.user_id = s.user_id
+ AND o.ordered_at <= s.event_time
  GROUP BY 1
"""

from pathlib import PurePath

from pitlint.config import same_table
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.rewrite.query.outline import Outline
from pitlint.rewrite.query.routes import Hop, Route, routes
from pitlint.sql.structure import merges_rows, stored_as, table_name
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Read


def name_here(analysis: Analysis, read: Read, name: str) -> str:
    """What a column of the stored table is called once it arrives in this file."""
    script = read.site.script
    if script is analysis.script:
        return name
    outline, entry = Outline(analysis, script), analysis.entries[script.path].node
    item = outline.item_at(read.site.node)
    for route in routes(outline, Hop(item.select, item)) if item else ():
        target = stored_as(route[-1].select.root())
        built = table_name(target) if target else PurePath(script.path).name.partition(".")[0]
        if same_table(built, entry.name.lower()) and (onward := _passed_along(outline, route, name)):
            return onward
    raise NoFixError(
        f"The rewrite needs `{name}` of `{read.name}`, which {script.path} does not hand to this file."
    )


def _passed_along(outline: Outline, route: Route, name: str) -> str | None:
    onward: str | None = name
    for select, item in route:
        onward = outline.passed_on(item, onward) if item and onward and not merges_rows(select) else None
    return onward
