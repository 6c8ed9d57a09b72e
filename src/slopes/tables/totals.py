"""Rows that sum up the others. A label alone never drops a row: its figures must add up too."""

from __future__ import annotations

import re

import polars as pl

from slopes.errors import InputError, quoted
from slopes.tables.numerals import any_number

LAST_ROWS = 8
"""How far from the end a summary may begin."""
TOTAL = r"(?i)(?:grand |sub-?)?(?:total[es]?|totaal|sum|summe|gesamt|average|mean|合计|合計):?"
_STATISTIC = r"(?i)(?:sd|std|st\.? ?dev|variance|min(?:imum)?|max(?:imum)?|median|count|n)[.:]?"


def summary_rows(grid: pl.DataFrame, whole: bool) -> list[int]:
    """The rows to skip. `whole` says that the grid holds all of the table, not just its end."""
    labels = {row: _label(grid, row) for row in range(max(grid.height - LAST_ROWS, 2), grid.height)}
    totals = [row for row, label in labels.items() if re.fullmatch(TOTAL, label)]
    if whole and grid.height > 3:
        if re.fullmatch(TOTAL, _label(grid, 0)) and any(_agreements(grid, 0, grid[1:])):
            return [0]
        if not totals and _is_unlabelled_total(grid):
            return [grid.height - 1]
    if not totals:
        return []

    label = labels[totals[0]]
    same = grid.select(pl.any_horizontal(pl.col(pl.String).str.strip_chars() == label)).to_series()
    if same.sum() > 1:  # A category, unless each closes a block that it adds up.
        first = int(same.fill_null(False).arg_true()[0])
        if first >= 2 and any(_agreements(grid, first, grid[:first])):
            raise InputError(
                f"The rows that begin with {quoted(label)} are subtotals. Delete them."
            )
        return []
    summary = [
        row for row, text in labels.items() if row in totals or re.fullmatch(_STATISTIC, text)
    ]
    agreements = _agreements(grid, totals[0], grid[: summary[0]], whole)
    if agreements and not any(agreements):
        raise InputError(
            f"A row near the end begins with {quoted(label)}, but does not add up the rows above. "
            "Delete it if it is a summary, or rename it if it is data."
        )
    return summary


def _label(grid: pl.DataFrame, row: int) -> str:
    return next(filter(None, (str(cell).strip() for cell in grid.row(row) if cell)), "")


def _figures(grid: pl.DataFrame, row: int) -> dict[str, str]:
    cells = grid.row(row, named=True).items()
    return {name: number for name, cell in cells if (number := any_number(str(cell).strip()))}


def _values(cells: pl.Series) -> list[float]:
    numbers = (any_number(str(cell).strip()) for cell in cells.drop_nulls())
    return [float(number) for number in numbers if number]


def _agreements(
    grid: pl.DataFrame, row: int, others: pl.DataFrame, whole: bool = True
) -> list[bool]:
    """For each of the row's figures, whether it is the sum or mean of the others, as rounded."""
    found = []
    for name, figure in _figures(grid, row).items():
        values, claimed = _values(others[name]), float(figure)
        rounding = 0.5 * 10.0 ** -len(figure.partition(".")[2]) * ("." in figure)
        truths = sum(values), sum(values) / max(len(values), 1)
        near = any(abs(claimed - true) <= rounding + 1e-4 * abs(true) for true in truths)
        found.append(near if whole else abs(claimed) > abs(sum(values)) > 0)
    return found


def _is_unlabelled_total(grid: pl.DataFrame) -> bool:
    """Whether the last row has a word or a gap, and two or more figures that are all exact sums."""
    figures = _figures(grid, grid.height - 1)
    if not 2 <= len(figures) < grid.width or grid.height < 5:
        return False
    for name, figure in figures.items():
        cells = grid[name][:-1].cast(pl.String).str.strip_chars().str.replace(",", ".")
        total = float(cells.cast(pl.Float64, strict=False).sum())
        if not abs(float(figure) - total) < 1e-9 * abs(total):
            return False
    return True
