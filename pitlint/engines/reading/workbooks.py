"""A sheet of a workbook as CSV, so that titles, blanks and dates typed as text get the same care."""

import csv
from pathlib import Path

from pitlint.engines.reading.spellings import EXACT_IN_FLOAT
from pitlint.errors import PitlintError, did_you_mean


def sheet_as_csv(path: Path, sheet: str | None, copy: Path, decimal: str | None = None) -> Path:
    """Numeric cells are written with the table's `decimal` mark, so that it cannot rescale them."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = [choose(workbook.sheet_names, sheet, path, "sheet")] if sheet else workbook.sheet_names
            sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            filled = [name for name, each in sheets.items() if each.height]
            cells = sheets[choose(filled, None, path, "sheet")].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise PitlintError(f"Cannot read {path} as a workbook: {error}") from error
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([_text(cell, decimal or ".") for cell in row] for row in cells)
    return copy


def choose(names: list[str], wanted: str | None, path: Path, noun: str) -> str:
    """The named part of a file that holds several tables, or its only one."""
    matches = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if len(matches) == 1:
        return matches[0]
    if not names:
        raise PitlintError(f"{path} is empty.")
    listed = ", ".join(f"`{name}`" for name in names)
    if wanted is None:
        raise PitlintError(f"{path} has several {noun}s: {listed}. Pick one with `sheet` (--sheet).")
    raise PitlintError(
        f"{path} has no {noun} `{wanted}`.{did_you_mean(wanted, names) or f' It has {listed}.'}"
    )


def _text(value: object, mark: str) -> str:
    if not isinstance(value, float):
        return str(value)
    # A workbook keeps every number as a float.
    return (
        str(int(value))
        if value.is_integer() and abs(value) < EXACT_IN_FLOAT
        else str(value).replace(".", mark)
    )
