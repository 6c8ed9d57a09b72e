"""What all the estimators share. Each adds only its parameters and the objective that they mean.

Each also extends its namesake, so that code which asks for scikit-learn's class takes it.
"""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self, overload

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from slopes import progress
from slopes.api.arrays import DaskArray, DaskFrame, ForeignArray
from slopes.compute.arrays import (
    Floats,
    is_foreign,
    is_sparse,
    namespace,
    narrowed,
    on_host,
)
from slopes.data.matrices import ArrayDesign, column_names
from slopes.data.provenance import Provenance
from slopes.data.targets import TwoLabels
from slopes.descent.loop import Status
from slopes.errors import InputError, listed
from slopes.estimators.inputs import Inputs, checked_for_prediction, fetched, holds_float32
from slopes.fitting.build_result import coefficients
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import Problem, with_times
from slopes.hessians.data import Data
from slopes.losses.protocol import Family
from slopes.losses.squared import Squared
from slopes.options import Options
from slopes.report.summary import summarise
from slopes.results.fit import FitResult
from slopes.results.prediction_arrays import forecast_matrix
from slopes.results.predictor import Predictor
from slopes.rows.line import Line
from slopes.selection.folds import mean_errors
from slopes.solvers.choose import kind_for_coefficients, solve
from slopes.solvers.specification import Solution, Specification

_SEPARATED = (
    "Separation: some columns fit some rows perfectly, so the best coefficients are infinite, and "
    "these are only far along the way. summary names them. Use a penalty."
)
_MOST_SINGLE = float(np.finfo(np.float32).max)


class Linear(BaseEstimator):
    fit_intercept: bool
    coef_: Floats
    intercept_: Any
    _several_targets: ClassVar[bool] = False
    _keeps_float32: ClassVar[bool] = True
    """Whether scikit-learn's has float32 coefficients for a float32 X."""
    _unrounded: Floats | None = None
    """Where they were rounded to that, each target's intercept and slopes as they were found."""

    def _specification(self, data: Data, target: int) -> Specification:
        """The objective, with its parameters checked, as a mean loss plus a penalty."""
        raise NotImplementedError

    def _described(self, target: int) -> Options:
        """The same, in the words of a summary."""
        raise NotImplementedError

    def fit(self, X: object, y: object, sample_weight: object = None) -> Self:
        """Find the coefficients at the objective's minimum.

        Args:
            X: A NumPy, SciPy sparse, Dask, CuPy or PyTorch array, or a numeric frame.
            y: The target. It may have several columns wherever scikit-learn allows that.
            sample_weight: Each row's weight in the objective.
        """
        with progress.bar():
            inputs = self._inputs(X, y, sample_weight, reset=True)
            self._learn(inputs, inputs.targets(self._kind(inputs)))
        return self

    def _inputs(self, X: object, y: object, sample_weight: object, reset: bool) -> Inputs:
        return Inputs.of(self, X, y, sample_weight, reset)

    def _labels(self) -> TwoLabels | None:
        return None

    def _kind(self, inputs: Inputs) -> type[Data]:
        entries = inputs.X.nnz if is_sparse(inputs.X) and self._suits_passes(inputs) else None
        return kind_for_coefficients(inputs.X.shape, self._family() or Squared(), entries)

    def _suits_passes(self, inputs: Inputs) -> bool:
        """Whether its fit to a sparse X may do without the moments."""
        return True

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        solutions = [solve(data, self._specification(data, k)) for k, data in enumerate(targets)]
        design = ArrayDesign(inputs.X.shape[1], self.fit_intercept, None, inputs.origins)
        fits = np.array([coefficients(design, solution.line) for solution in solutions])
        single = inputs.is_float32 and self._keeps_float32 and np.abs(fits).max() < _MOST_SINGLE
        self._unrounded = fits if single else None
        coef, intercept = self._shaped(fits.astype(np.float32) if single else fits, inputs)
        self.coef_, self.intercept_ = inputs.dispatched(coef), inputs.dispatched(intercept)
        steps = [max(solution.steps, 1) for solution in solutions]
        self.n_iter_ = steps[0] if len(steps) == 1 else steps
        for run in (solution.runs[-1] for solution in solutions if not solution.converged):
            message = f"Descent {run.status}, at optimality {run.point.optimality:.1e}."
            message = _SEPARATED if run.status is Status.SEPARATED else message
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if any(solution.rounding > 1e-7 for solution in solutions):
            message = "The columns are so alike that partial_fit lost digits. Use fit."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return solutions

    def _shaped(self, fits: Floats, inputs: Inputs) -> tuple[Any, Any]:
        """`coef_` and `intercept_`, from a row for each target that has its intercept first."""
        coef = fits[0, 1:] if len(fits) == 1 else fits[:, 1:]
        return coef, fits[0, 0] if inputs.y.ndim == 1 else fits[:, 0]

    def _lines(self) -> list[Line]:
        """Read from the public attributes each time, since callers do set those.

        While those stand, the digits that float32 dropped are used: large terms may cancel.
        """
        coef: Any = self.coef_
        slopes = np.atleast_2d(on_host(coef.toarray() if is_sparse(coef) else coef))
        fits = np.empty((len(slopes), slopes.shape[1] + 1))
        fits[:, 0], fits[:, 1:] = on_host(self.intercept_), slopes
        found = self._unrounded
        if found is not None and np.array_equal(found.astype(np.float32), fits):
            fits = found
        return [Line(np.zeros(len(fit) - 1), float(fit[0]), fit[1:]) for fit in fits]

    def _rounded(self, values: Any, X: Any) -> Any:
        """Predictions in float32, if both the coefficients and X are."""
        single = self._unrounded is not None and holds_float32(X)
        return narrowed(values) if single else values

    def _family(self) -> Family | None:
        return None

    def _forecast(self, X: object, family: Family | None) -> Any:
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        X, lines = checked_for_prediction(self, X), self._lines()
        design = ArrayDesign(len(lines[0].slopes), True, None, {})
        predictors = (Predictor(line, family=family) for line in lines)
        return [forecast_matrix(design, own, X).prediction for own in predictors]

    def summary(self, X: object, y: object, sample_weight: object = None) -> str:
        """The summary that `slopes.fit_arrays` gives.

        Args:
            X, y, sample_weight: The same that `fit` was given.
        """
        check_is_fitted(self, "coef_")
        inputs, texts = self._inputs(X, y, sample_weight, reset=False), []
        targets = inputs.targets(self._kind(inputs).exact_kind())
        for k, (data, own) in enumerate(zip(targets, self._lines(), strict=True)):
            options = self._described(k)
            spec = replace(self._specification(data, k), minimum_norm=False)
            if not options.penalty:
                spec = replace(spec, penalty=spec.penalty * 0)
            name = "y" if len(targets) == 1 else f"y{k + 1}"
            design = ArrayDesign(
                data.rows.width,
                self.fit_intercept,
                column_names(X),
                inputs.origins,
                name,
                self._labels(),
            )
            problem = Problem(data, spec, design, options, options.strength, Provenance())
            fitted = fit_problem(with_times(problem))
            shift = sum(origin * own.slopes[j] for j, origin in inputs.origins.items())
            shifted = replace(own, level=own.level + shift)
            _check_same_rows(data, shifted, fitted.solution.line, self._family())
            texts.append(summarise(_beside_own(fitted.result, own, data)))
        return "\n\n".join(texts)

    def to_sklearn(self) -> Any:
        """A fitted estimator of scikit-learn's own class, for ONNX, MLflow and the like.

        It has the same parameters and coefficients, and needs no slopes to load.
        """
        check_is_fitted(self, "coef_")
        kind = next(
            k for k in type(self).__mro__ if k.__module__.startswith("sklearn.linear_model")
        )
        twin = kind(**{name: _for_twin(own) for name, own in self.get_params(deep=False).items()})
        for name, value in vars(self).items():
            if name.endswith("_") and not name.startswith("_"):
                setattr(twin, name, _for_twin(value))
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._several_targets
        return tags


class LinearModel(Linear):
    @overload
    def predict(self, X: DaskFrame) -> Floats | DaskArray: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, X: ForeignArray) -> ForeignArray: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, X: object) -> Floats: ...
    def predict(self, X: object) -> object:
        """The fitted value or, under a link, the mean, as the same kind of array as X."""
        each = self._forecast(X, self._family())
        axes = getattr(self.coef_, "ndim", None) or np.ndim(self.coef_)
        return self._rounded(each[0] if axes == 1 else namespace(each[0]).stack(each, axis=1), X)

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """R².

        Args:
            X, y, sample_weight: The rows to judge by.
        """
        observed, predicted, weights = map(fetched, (y, self.predict(X), sample_weight))
        return float(r2_score(observed, predicted, sample_weight=weights))


def _for_twin(value: Any) -> Any:
    """A copy on the host."""
    if is_foreign(value):
        return on_host(value).astype(np.float32 if holds_float32(value) else np.float64)[()]
    return value.copy() if isinstance(value, np.ndarray) else value


def _check_same_rows(data: Data, own: Line, refitted: Line, family: Family | None) -> None:
    ours, theirs = (mean_errors(data, [line], family or Squared())[0] for line in (own, refitted))
    if abs(ours - theirs) > 1e-3 * theirs + 1e-9 * data.moments.squares[-1] / data.moments.weight:
        raise InputError("summary needs the same X, y and sample_weight that fit was given.")


def _beside_own(model: FitResult, own: Line, data: Data) -> FitResult:
    """The model, with a warning first if its coefficients are not the estimator's."""
    shown, spread = model.estimates[1:], np.sqrt(data.moments.squares)
    differ = np.abs(shown - own.slopes) * spread[:-1] > 1e-9 * spread[-1]
    differ &= ~np.isclose(shown, own.slopes, rtol=1e-4, atol=0)
    if not differ.any():
        return model
    names = listed([model.design.names[j] for j in np.flatnonzero(differ)], 3)
    if model.predictor.row_space is not None:
        cause = (
            "Some columns can be computed from others. coef_ shares their effect out among them; "
            "here the repeats are dropped, so that the rest can have standard errors."
        )
    else:
        cause = "These are of the exact fit, with no penalty but any that is named above."
    warning = f"The coefficients of {names} are not those in coef_. {cause}"
    return replace(model, warnings=(warning, *model.warnings))


def keep(estimator: Linear, arguments: dict[str, Any]) -> None:
    """Store a constructor's arguments untouched, as scikit-learn's cloning requires."""
    for name, value in list(arguments.items()):  # A debugger rewrites `locals()` as it goes.
        if name != "self":
            setattr(estimator, name, value)
