"""The figures that follow from the size of the residuals and the number of parameters."""

from __future__ import annotations

from math import sqrt

import numpy as np

from slopes.results.fit import FitResult


def parameters_of(model: FitResult) -> int:
    """How many coefficients were fitted, not counting those that others make up."""
    root, line = model.predictor.root, model.predictor.line
    if model.quality.parameters is not None:
        return model.quality.parameters
    if root is None:
        return int(model.design.intercept) + int(np.count_nonzero(line.slopes))
    return int(np.count_nonzero(root.any(axis=0)))


def sigma_of(model: FitResult) -> float | None:
    """√(Σ weight residual² / (n − k)), with weights that average 1."""
    freedom = model.rows_used - parameters_of(model)
    if freedom < 1 or _is_penalised(model) or model.options.loss.family:
        return None
    return model.rmse * sqrt(model.rows_used / freedom)


def log_likelihood_of(model: FitResult) -> float | None:
    """Under the noise for which the fit's loss is the likeliest line, on the scale of the fit."""
    if deviance := model.quality.deviance:
        return None if _is_penalised(model) or model.separated else deviance.log_likelihood
    if not sigma_of(model):
        return None
    loss = model.options.loss
    cost = model.rmse**2 / 2 if loss.quadratic else float(model.history[-1])
    per_row = loss.log_likelihood(cost, model.scale) if cost > 0 else None
    if per_row is None:
        return None
    return model.rows_used * (per_row + model.quality.mean_log_weight / 2)


def aic_of(model: FitResult) -> float | None:
    """The noise's scale counts as a parameter, as it does in R, unless the loss fixes it."""
    log_likelihood, family = log_likelihood_of(model), model.options.loss.family
    parameters = parameters_of(model) + (0 if family and family.dispersion else 1)
    return None if log_likelihood is None else 2 * (parameters - log_likelihood)


def _is_penalised(model: FitResult) -> bool:
    return bool(model.options.penalty and model.strength)
