"""Choosing a penalty's strength by the error on held-out folds."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from slopes import progress
from slopes.compute.arrays import Floats
from slopes.selection.folds import Fold, mean_errors
from slopes.solvers.choose import solve_path
from slopes.solvers.specification import Specification


@dataclass(frozen=True)
class Validation:
    """The cross-validation curve."""

    strengths: Floats
    """Strongest first."""
    errors: Floats
    """The mean held-out error at each, by the loss's own `error`."""

    @property
    def best(self) -> float:
        """Among errors that differ only by rounding, the strongest wins."""
        return float(self.strengths[np.argmax(self.errors <= self.errors.min() * (1 + 1e-9))])


def heldout_errors(folds: Collection[Fold], spec: Specification, strengths: Floats) -> Floats:
    """Strengths by folds: the held-out error under each multiple of the penalty."""
    errors = []
    for fold in progress.each("Cross-validating", folds):
        with fold.train.limit_blas():
            ties_show = spec.breaks_ties and fold.train.may_gain_rank(fold.test, spec.intercept)
            lines = solve_path(fold.train, replace(spec, any_order=ties_show), strengths)
            errors.append(mean_errors(fold.test, lines, spec.loss))
    return np.column_stack(errors)


def validate(folds: Collection[Fold], spec: Specification, strengths: Floats) -> Validation:
    weights = np.array([fold.test.moments.weight for fold in folds])
    return Validation(strengths, heldout_errors(folds, spec, strengths) @ weights / weights.sum())
