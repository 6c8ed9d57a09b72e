"""Draw the README's picture: python docs/picture.py"""

from pathlib import Path

import slopes

descent = slopes.descend("price ~ poly(area, 2)", slopes.houses(), rate=0.9, start=-1.0)
figure = descent.plot()
figure.supxlabel("price ~ poly(area, 2), on the 600 made-up houses of slopes.houses()", fontsize=10)
figure.savefig(Path(__file__).with_name("picture.png"), dpi=100)
