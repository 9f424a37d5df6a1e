"""Numbers that a table holds as text, because of a currency sign or a stray cell.

As text, each value would stand alone, and a leak in their order would go unseen.
"""

import pyarrow as pa
import pyarrow.compute as pc

_LEAST_SHARE = 0.98
_SIGNS = r"[\s\p{Sc}%]"
_GLANCE_ROWS = 1000


def read_amounts(data: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The numbers, with the stray cells missing. None unless nearly every cell holds one."""
    if not (pa.types.is_string(data.type) or pa.types.is_large_string(data.type)):
        return None
    filled = data.drop_null()
    for mark, group in (".,", ",."):
        # The glance spares real text a pass over every row.
        if _numbers(filled[:_GLANCE_ROWS], mark, group).null_count * 2 > min(len(filled), _GLANCE_ROWS):
            continue
        numbers = _numbers(data, mark, group)
        if len(numbers) - numbers.null_count >= _LEAST_SHARE * len(filled):
            return numbers
    return None


def _numbers(texts: pa.ChunkedArray, mark: str, group: str) -> pa.ChunkedArray:
    bare = pc.replace_substring_regex(texts, _SIGNS, "")
    whole = rf"(0|[1-9]\d*|[1-9]\d?\d?([{group}]\d\d\d)+)"
    fits = pc.match_substring_regex(bare, rf"^-?{whole}([{mark}]\d+)?$")
    plain = pc.replace_substring(pc.replace_substring(bare, group, ""), mark, ".")
    return pc.if_else(fits, plain, None).cast(pa.float64())
