"""Print the correct digits in the worst coefficient of each of NIST's certified problems."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import slopes

NIST = Path(__file__).parents[2] / "shared" / "data" / "nist"


def digits(found: Iterable[float], certified: list[str]) -> str:
    """The certified values have 15."""
    pairs = zip(found, map(float, certified), strict=True)
    error = max(abs(ours - right) / (abs(right) or 1) for ours, right in pairs)
    return f"{np.clip(-np.log10(error + 1e-300), 0, 15) + 0.0:.1f}"


def main() -> None:
    warnings.simplefilter("ignore")
    print("| problem | formula | arrays | scikit-learn | statsmodels | formula's standard errors |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, right in json.loads((NIST / "certified.json").read_text()).items():
        path, degree, intercept = NIST / f"{name}.csv", right["degree"], right["intercept"]
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        X, y = table[:, 1:] ** np.arange(1, degree + 1) if degree else table[:, 1:], table[:, 0]
        formula = (f"y ~ poly(x, {degree})" if degree else "y ~ .") + " - 1" * (not intercept)
        model = slopes.fit(formula, path, errors="classical")
        peer = LinearRegression(fit_intercept=intercept).fit(X, y)
        fits = (
            model.coef.values(),
            slopes.fit_arrays(X, y, intercept=intercept).coef.values(),
            [peer.intercept_, *peer.coef_][not intercept :],
            sm.OLS(y, sm.add_constant(X) if intercept else X).fit().params,
        )
        cells = [digits(fit, right["coef"]) for fit in fits]
        print(
            f"| {name} | {' | '.join(cells)} | {digits(model.stderr.values(), right['stderr'])} |"
        )


if __name__ == "__main__":
    main()
