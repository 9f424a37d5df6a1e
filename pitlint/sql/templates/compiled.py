"""Mapping the SQL that dbt compiled back to its model."""

import re
from difflib import SequenceMatcher
from itertools import accumulate

from pitlint.sourcemap import Builder, Mapped
from pitlint.sql.holes import Hole
from pitlint.sql.templates.bindings import Bindings


def map_compiled(model: Mapped, compiled: str, bindings: Bindings) -> Mapped:
    """Lines that dbt left alone map to themselves, the others to the lines that they replaced."""
    for name, value in bindings.kept_values.items():
        mark = bindings.holes.mark(Hole(name, str(value)))
        compiled = re.sub(rf"(?<=['\"]){re.escape(str(value))}(?=['\" ])", mark, compiled)
    written, made = model.text.splitlines(keepends=True), compiled.splitlines(keepends=True)
    offsets = list(accumulate(map(len, written), initial=0))
    matcher = SequenceMatcher(None, [line.rstrip() for line in written], [line.rstrip() for line in made])
    builder = Builder(model)
    for change, first, last, first_made, last_made in matcher.get_opcodes():
        if change == "equal":
            builder.copy(offsets[first], offsets[last])
        else:
            text = "\n" + "".join(made[first_made:last_made])
            builder.put(text, offsets[first], offsets[last], editable=False)
    return builder.build()
