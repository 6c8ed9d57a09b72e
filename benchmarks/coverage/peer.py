"""statsmodels' answer to the same question, with no option but the clusters, weights and loss."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.genmod import families

from benchmarks.coverage.study import Draw

_FAMILIES = {
    "logistic": families.Binomial(),
    "poisson": families.Poisson(),
    "gamma": families.Gamma(families.links.Log()),
    "tweedie": families.Tweedie(var_power=1.5),
}


def by_statsmodels(draw: Draw) -> tuple[dict[str, Any], Any] | None:
    """Its 95% bounds by term, and its 90% prediction intervals. It has neither under a penalty,
    and is too slow with thousands of dummies.
    """
    options = draw.options
    if "penalty" in options or not draw.formula or draw.formula.endswith("firm"):
        return None
    data = pd.DataFrame({name: _as_numbers(values) for name, values in draw.data.items()})
    formula = draw.formula.replace("~ .", "~ " + " + ".join(data.columns.drop("y")))
    formula, _, effects = formula.partition(" | ")
    formula += "".join(f" + C({effect})" for effect in effects.split(" + ") if effect)
    loss, ends = options.get("loss", "squared"), None
    if loss == "huber":
        fit = smf.rlm(formula, data).fit()
    elif loss == "quantile":
        fit = smf.quantreg(formula, data).fit(options.get("quantile", 0.5))
    else:
        if loss in _FAMILIES:
            formula, _, has_offset = formula.partition(" + offset")
            offset = np.log(data["years"]) if has_offset else None
            model = smf.glm(formula, data, family=_FAMILIES[loss], offset=offset)
        else:
            model = smf.wls(formula, data, weights=data.get(options.get("weights"), 1.0))
        if "cluster" in options:
            fit = model.fit(cov_type="cluster", cov_kwds={"groups": data[options["cluster"]]})
        else:
            fit = model.fit()
        if draw.by and draw.new is not None and loss not in _FAMILIES:
            weights = draw.new.get("w") if "weights" in options else None
            predicted = fit.get_prediction(pd.DataFrame(draw.new), weights=weights)
            ends = predicted.conf_int(obs=True, alpha=0.1).T
    names = (name.replace("C(g)[T.", "g[") for name in fit.params.index)
    bounds = zip(names, np.asarray(fit.conf_int()), strict=True)
    return {name: own for name, own in bounds if np.isfinite(own).all()}, ends


def _as_numbers(values: Any) -> Any:
    return values.astype(np.int64) if values.dtype.kind == "M" else values
