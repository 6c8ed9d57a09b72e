"""Print the correct digits in the worst coefficient of each of NIST's certified problems."""

from __future__ import annotations

import warnings

import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import slopes
from benchmarks.public_data import FOLDER, NIST, Certified, correct_digits, how_to_get


def digits_of_each(right: Certified) -> list[float]:
    (X, y), intercept = right.arrays, right.intercept
    model = slopes.fit(right.formula, right.table, errors="classical")
    peer = LinearRegression(fit_intercept=intercept).fit(X, y)
    fits = (
        model.coef.values(),
        slopes.fit_arrays(X, y, intercept=intercept).coef.values(),
        [peer.intercept_, *peer.coef_] if intercept else peer.coef_,
        sm.OLS(y, sm.add_constant(X) if intercept else X).fit().params,
    )
    of_errors = correct_digits(model.stderr.values(), right.stderr)
    return [*(correct_digits(fit, right.coef) for fit in fits), of_errors]


def main() -> None:
    warnings.simplefilter("ignore")
    files = {name: f"nist/{name}.dat" for name in NIST}
    for file in files.values():
        if not (FOLDER / file).exists():
            raise SystemExit(how_to_get(file))
    print("| problem | formula | arrays | scikit-learn | statsmodels | formula's standard errors |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, file in files.items():
        cells = (f"{digits:.1f}" for digits in digits_of_each(Certified.read(FOLDER / file)))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
