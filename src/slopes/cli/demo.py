"""The demonstration."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import slopes
from slopes.errors import InputError, quoted
from slopes.inputs import forget_inputs
from slopes.output import check_output, replacing
from slopes.report.text import number, table

FORMULA = "price ~ area + age + district"


def walk_through(output: Path | None) -> str:
    """Fit the made-up houses, and write them to `output` if it is given."""
    houses = slopes.houses()
    if output:
        forget_inputs()
        lines = [list(houses), *zip(*houses.values(), strict=True)]
        text = "".join(",".join(map(str, line)) + "\n" for line in lines).encode()
        target = check_output(output, is_table=True)
        if target.is_file() and target.read_bytes().split() != text.split():
            raise InputError(f"{quoted(output, 200)} holds other data. Give another name.")
        with replacing(output, is_table=True) as file:
            file.write(text)

    model = slopes.fit(FORMULA, houses)
    new: dict[str, Any] = {"area": [50, 100, 200], "age": [30] * 3, "district": ["Meadows"] * 3}
    rows = [["area", "prediction", "90% interval"]]
    for area, value, *ends in zip(
        new["area"], model.predict(new), *model.interval(new), strict=True
    ):
        rows.append([str(area), number(value), " to ".join(map(number, ends))])
    start = "" if output else "slopes demo -o houses.csv, and then "
    return "\n".join(
        [
            f"Made-up house prices: {FORMULA}\n",
            model.summary(),
            "\nThree 30-year-old houses in Meadows. The interval widens as the spread does:\n",
            *table(rows, left=()),
            f"\nNext: {start}slopes fit {output or 'houses.csv'} 'log(price) ~ log(area)'",
        ]
    )
