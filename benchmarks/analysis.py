"""Formulas, standard errors, intervals, groups, comparison, descent and updates, in one process."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import slopes
from benchmarks.data import arrays, formula, frame, inputs
from benchmarks.timing import Job, Race


def _errors(model: Any) -> Any:
    return list(model.stderr.values()) if isinstance(model, slopes.Model) else model


def robust_errors(rows: int, width: int, target: float, errors: Any = "robust") -> Race:
    """The default also looks among the inputs for a time, which the peer does not."""
    X, y = arrays(rows, width)
    peer = {"statsmodels": lambda: sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC3").bse}
    return Race(lambda: _errors(slopes.fit_arrays(X, y, errors=errors)), peer, target, same=list)


def with_category(rows: int, levels: int, library: str) -> Race:
    """pyfixest absorbs the category, and it and glum give the cheaper HC1 errors."""
    table = frame(rows, 8, levels)
    data = pl.from_pandas(table) if library == "Polars" else table

    def glum() -> Any:
        model = GeneralizedLinearRegressor(alpha=0, drop_first=True)
        X = table[[*inputs(8), "g"]].astype({"g": "category"})
        return model.fit(X, table.y, store_covariance_matrix=True).coef_[:8]

    def numeric(model: Any) -> Any:
        return list(model.coef.values())[1:9] if isinstance(model, slopes.Model) else model

    peers = {"pyfixest": lambda: pyfixest.feols(formula(8, " | g"), table, vcov="hetero").coef()}
    peers |= {"glum": glum} if levels < 1000 else {}
    return Race(lambda: slopes.fit(formula(8, " + g"), data), peers, same=numeric)


def messy(rows: int) -> Race:
    table = frame(rows, 3, 7)
    table["x0"], table["w"] = table.x0.where(table.index % 11 > 0), table.x1.abs() + 0.1
    table["x2"] = (table.x2 * 50).astype(int)
    text = "y ~ g*x0 + x1 + I(x1**2) + x2"
    peers = {
        "statsmodels": lambda: smf.wls(text, table, weights=table.w).fit(cov_type="HC3").bse,
        "pyfixest": lambda: pyfixest.feols(text, table, vcov="HC3", weights="w").se(),
    }
    return Race(lambda: slopes.fit(text, table, weights="w"), peers)


def clustered() -> Race:
    table = frame(654_321, 5, 3000)
    peer = {"pyfixest": lambda: pyfixest.feols(formula(5), table, vcov={"CRV1": "g"}).se()}
    return Race(lambda: slopes.fit(formula(5), table, cluster="g"), peer, 3, same=_errors)


def few_clusters(rows: int, count: int) -> Race:
    """The peers give the cheaper CR1, and no held-out error."""
    table = frame(rows, 5, count)
    codes = {"groups": table.g.factorize()[0]}
    peers = {
        "pyfixest": lambda: pyfixest.feols(formula(5), table, vcov={"CRV1": "g"}).se(),
        "statsmodels": lambda: smf.ols(formula(5), table).fit("pinv", "cluster", codes).bse,
    }
    return Race(lambda: slopes.fit(formula(5), table, cluster="g"), peers)


def in_time(rows: int) -> Race:
    """The peer gives Newey–West errors, and no held-out error."""
    table = frame(rows, 5).assign(t=np.arange(rows))
    table["y"] += lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=rows))
    text, lags = formula(5, " + t"), {"maxlags": int(4 * (rows / 100) ** (2 / 9))}
    peer = {"statsmodels": lambda: smf.ols(text, table).fit("pinv", "HAC", lags).bse}
    return Race(lambda: slopes.fit(text, table), peer)


def predicting(rows: int, interval: bool) -> Race:
    table = frame(max(rows, 5000), 4, 12)
    ours, peer, new = (
        slopes.fit(formula(4, " + g"), table),
        smf.ols(formula(4, " + g"), table).fit(),
        table[:rows],
    )
    if interval:
        return Race(
            lambda: ours.interval(new),
            {"statsmodels": lambda: peer.get_prediction(new).conf_int(obs=True)},
        )
    return Race(
        lambda: ours.predict(new), {"statsmodels": lambda: peer.predict(new)}, same=np.asarray
    )


def groups(rows: int, count: int, target: float) -> Race:
    """Ours also gives robust errors for every group."""
    table = pl.from_pandas(frame(rows, 3, count))
    fit = polars_ds.lin_reg(*inputs(3), target="y", add_bias=True)

    def slope(result: Any) -> Any:
        return result["x0"] if "x0" in result.columns else result.sort("g")[:, 1].list.first()

    peer = {"polars-ds": lambda: table.group_by("g").agg(fit)}
    return Race(lambda: slopes.fit_groups(formula(3), table, "g").table(), peer, target, same=slope)


def comparing(rows: int, target: float) -> Race:
    table, widths = frame(rows, 10), (3, 10)

    def peer() -> None:
        for width in widths:
            X = table[inputs(width)].to_numpy()
            cross_val_score(
                LinearRegression(), X, table.y.to_numpy(), cv=10, scoring="neg_mean_squared_error"
            )

    return Race(
        lambda: slopes.compare(list(map(formula, widths)), table), {"cross_val_score": peer}, target
    )


def descending(rows: int, width: int, target: float) -> Race:
    table = frame(rows, width)

    def by_rows() -> Any:
        Z = ((table - table.mean()) / table.std(ddof=0)).to_numpy()
        X, y, w, b = np.ascontiguousarray(Z[:, :-1]), Z[:, -1].copy(), np.zeros(width), 0.0
        for _ in range(2000):
            error = X @ w + b - y
            w, b = w - 0.003 * (X.T @ error) / rows, b - 0.003 * error.mean()
        return np.append(b, w)

    return Race(
        lambda: slopes.descend("y ~ .", table, 0.003, 2000).trace.parameters[-1],
        {"NumPy": by_rows},
        target,
        same=np.asarray,
    )


def updating() -> Race:
    """No peer updates exactly, so it fits all the rows again."""
    table = frame(550_000, 6)
    model, new = slopes.fit(formula(6), table[:500_000]), table[500_000:]
    return Race(
        lambda: model.update(new),
        {"scikit-learn": lambda: LinearRegression().fit(table[inputs(6)], table.y)},
    )


def by_formula(options: dict[str, Any], peer: Any) -> Race:
    table: pd.DataFrame = frame(98_765, 7)
    return Race(
        lambda: slopes.fit(formula(7), table, **options),
        {"statsmodels": lambda: peer(formula(7), table).bse},
    )


def jobs() -> Iterator[Job]:
    yield "fit_arrays with HC3, 500,000 × 20", partial(robust_errors, 500_000, 20, 4)
    for library in "pandas", "Polars":
        yield (
            f"fit on {library}, 2,000,000 × 8 and 50 levels",
            partial(with_category, 2_000_000, 50, library),
        )
    yield "fit on pandas, 443 × 8 and 5 levels", partial(with_category, 443, 5, "pandas")
    yield (
        "fit on pandas, 500,000 × 8 and 20,000 levels",
        partial(with_category, 500_000, 20_000, "pandas"),
    )
    for rows in 443, 345_679:
        yield f"fit with gaps, weights and interactions, {rows:,} rows", partial(messy, rows)
    yield "fit with 3,000 clusters, 654,321 × 5", clustered
    for rows in 613, 654_321:
        yield f"fit with 31 clusters, {rows:,} × 5", partial(few_clusters, rows, 31)
    for rows in 613, 654_321:
        yield f"fit with noise that runs on in time, {rows:,} × 6", partial(in_time, rows)
    yield (
        "fit with Huber loss, 98,765 × 7",
        partial(by_formula, {"loss": "huber"}, lambda *a: smf.rlm(*a).fit()),
    )
    yield (
        "fit with median loss, 98,765 × 7",
        partial(by_formula, {"loss": "quantile"}, lambda *a: smf.quantreg(*a).fit()),
    )
    for rows in 1, 345_679:
        yield f"Model.predict, {rows:,} × 4 and 12 levels", partial(predicting, rows, False)
        yield f"Model.interval, {rows:,} × 4 and 12 levels", partial(predicting, rows, True)
    yield "compare, 10 folds, 1,000,000 × 10", partial(comparing, 1_000_000, 10)
    yield "compare, 10 folds, 443 × 10", partial(comparing, 443, 2)
    yield "descend, 2,000 steps, 100,000 × 40", partial(descending, 100_000, 40, 100)
    yield "descend, 2,000 steps, 443 × 2", partial(descending, 443, 2, 2)
    yield "update, 50,000 rows onto 500,000 × 6", updating
