import pytest

import slopes
from slopes.fitting.groups import fit_by_group
from slopes.options import Options


@pytest.fixture(scope="session")
def houses():
    return slopes.houses(120)


@pytest.fixture(scope="session")
def hostile(houses):
    """The houses, under names that would break a page or a figure that did not escape them."""
    kinds = {"Harbour": "</script><img src=x>", "Meadows": "$\\nope{$", "Old Town": "\x1b[31m東京"}
    return {
        "_$a^$<b>": houses["area"],
        "<i>kind": [kinds[name] for name in houses["district"]],
        "$価格_$": houses["price"],
    }


@pytest.fixture(scope="session")
def hostile_pages(hostile, tmp_path_factory):
    from slopes.report.plots.draw import write_report

    folder, line = tmp_path_factory.mktemp("pages"), "`$価格_$` ~ `_$a^$<b>`"
    both = f"{line} + `<i>kind`"
    slopes.fit(both, hostile).report(folder / "fit.html", hostile)
    slopes.descend(both, hostile, steps=60).report(folder / "descent.html")
    slopes.compare([line, both], hostile).report(folder / "comparison.html")
    groups = fit_by_group(line, hostile, "<i>kind", Options())
    write_report(groups, folder / "groups.html", command="slopes fit '</pre><img src=x>\x1b[0m'")
    return folder
