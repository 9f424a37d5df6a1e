"""Phrases that several findings share."""

import json
import re
from collections.abc import Sequence


def listing(names: Sequence[str], *, most: int = 3, quote: bool = True) -> str:
    shown = ", ".join(f"`{name}`" if quote else name for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 or share == 0 else f"{share:.1%}" if share >= 0.001 else "<0.1%"


def note_advice(column: str) -> str:
    key = column if re.fullmatch(r"[\w-]+", column, re.ASCII) else json.dumps(column, ensure_ascii=False)
    return f'Drop it if it is written after the prediction, or say when in [audit.notes]: {key} = "..."'
