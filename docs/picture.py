"""Draw the README's picture: python docs/picture.py"""

from pathlib import Path

import slopes

descent = slopes.descend("price ~ area", slopes.houses(), rate=0.05, steps=150, start=-1.0)
figure = descent.plot()
figure.supxlabel("price ~ area, on the 600 made-up houses of slopes.houses()", fontsize=10)
figure.savefig(Path(__file__).with_name("picture.png"), dpi=100)
