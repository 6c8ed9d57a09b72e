"""Fits whose formulas learn from the rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import slopes
from benchmarks.timing import Job, Race


def spline(rows: int, columns: int, errors: str) -> Race:
    """patsy's `cr` gives the same curves from the same knots, which it is spared finding."""
    random = np.random.default_rng(0)
    x = random.gamma(3, size=rows)
    table = pd.DataFrame({"x": x, "y": np.sin(x) + random.normal(size=rows)})
    knots = np.quantile(x, np.arange(1, columns) / columns).tolist()

    def peer() -> Any:
        model = smf.ols(f"y ~ cr(x, knots={knots}) - 1", table)
        fitted = model.fit(cov_type="HC3" if errors == "robust" else "nonrobust")
        return fitted, fitted.bse

    def curve(result: Any) -> Any:
        model = result if isinstance(result, slopes.Model) else result[0]
        return np.asarray(model.predict(table[:100]))

    ours = partial(slopes.fit, f"y ~ spline(x, {columns})", table, errors=errors)
    return Race(ours, {"statsmodels with patsy": peer}, 5, same=curve)


def jobs() -> Iterator[Job]:
    for columns, errors in (4, "robust"), (4, "classical"), (10, "robust"):
        name = f"spline(x, {columns}), 1,000,000 rows, {errors} errors"
        yield name, partial(spline, 1_000_000, columns, errors)
