"""Draw the pictures of the README and the tutorial: python docs/picture.py"""

from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import slopes

HOUSES, LINE = slopes.houses(), "price ~ area"


def save(figure, name):
    """With few colours, which keeps the file small."""
    figure.savefig(file := BytesIO(), dpi=80)
    image = Image.open(file).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
    image.save(Path(__file__).parent / name, optimize=True)


def side_by_side(*pictures):
    """Each is a title, a kind, and the descents to draw on it."""
    figure = Figure(figsize=(4.6 * len(pictures), 3.9), layout="constrained")
    cells = figure.subfigures(1, len(pictures))
    for cell, (title, kind, *descents) in zip(cells, pictures, strict=True):
        cell.suptitle(title, fontsize=11, fontweight="bold")
        ax = cell.add_subplot(projection="3d" if kind == "surface" else None)
        for descent in descents:
            descent.plot(kind, ax=ax)
    return figure


def from_afar(rate, steps):
    return slopes.descend(LINE, HOUSES, rate, steps, start=[-1, 2])


curve = slopes.descend("price ~ poly(area, 2)", HOUSES, rate=0.9, steps=150, start=[0, -2, 1])
curve.animate(Path(__file__).parent / "descent.gif")

run = from_afar(0.1, 60)
save(side_by_side(("The rows", "scatter", run), ("The cost", "surface", run)), "tutorial/bowl.png")
save(run.plot(), "tutorial/run.png")

rates = from_afar(0.02, 20), from_afar(0.5, 20), from_afar(1.95, 20), from_afar(2.05, 20)
ladder = slopes.descend(LINE, HOUSES, 0.001, 1000, ladder=True)
save(
    side_by_side(("Four rates", "cost", *rates), ("The ladder", "ladder", ladder)),
    "tutorial/rates.png",
)

raw = slopes.descend(LINE, HOUSES, 0.0001, raw=True)
scaled = slopes.descend(LINE, HOUSES, 0.3, scale="inputs")
save(side_by_side(("Raw", "path", raw), ("Z-scored", "path", scaled)), "tutorial/scaling.png")

race = slopes.descend("price ~ area + sqrt(area)", HOUSES, 0.3, method=["gd", "momentum", "cg"])
save(
    side_by_side(("The race", "race", race), ("The paths", "path", *race.race[1::-1])),
    "tutorial/race.png",
)

formulas = [LINE, "price ~ poly(area, 3)", "price ~ poly(area, 9)"]
save(slopes.descend(formulas, HOUSES, rate=0.1, steps=2000).plot(), "tutorial/formulas.png")
