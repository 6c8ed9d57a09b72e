"""Any smooth loss: Newton's steps on the rows."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, on_host
from slopes.descent.loop import Stop, minimise
from slopes.descent.newton import Newton
from slopes.errors import InputError
from slopes.losses.protocol import Loss
from slopes.objectives.smooth import SmoothObjective
from slopes.solvers.on_rows import Start
from slopes.solvers.specification import Solution, Specification

TOLERANCE, _ROUGH_TOLERANCE = 1e-9, 1e-3
_STEPS = 500
_DAMPING = 0.01
_MISMATCH = 0.01
"""A derivative is wrong if it differs by more than this share from its finite difference."""


def fit_smooth(start: Start, spec: Specification) -> Solution:
    objective = SmoothObjective(**vars(start.objective), loss=spec.loss)
    line = spec.guess or start.line
    stop = Stop(_ROUGH_TOLERANCE if spec.rough else TOLERANCE, _STEPS)
    with np.errstate(all="ignore"):  # A step that overflows is not taken.
        if spec.guess is None:  # Otherwise the fit that gave the guess has checked these rows.
            check_derivatives(spec.loss, on_host(start.sample.y), line.predict(start.sample.X))
        first = objective.at(np.append(line.level, line.slopes), _DAMPING)
        if not np.isfinite([first.cost, *first.gradient]).all():
            raise InputError(
                f"{spec.loss!r} overflows, or has no value, in some rows. Rescale the target, or "
                "write the loss so that it is finite for a large residual."
            )
        run = minimise(objective, Newton(_DAMPING), first, stop)
    solution = Solution(objective.line(run.point.w), (run,))
    return solution if start.certifiable else solution.uncertified()


def check_derivatives(loss: Loss, y: Floats, prediction: Floats) -> None:
    """A wrong gradient would lead to another line, and a wrong curvature to wrong errors."""
    step = 1e-4 * float(np.median(np.abs(y - prediction)))
    if step <= 1e5 * EPSILON * np.abs(prediction).max():  # The line all but meets the rows.
        return
    prediction = prediction + 100 * np.sqrt(2) * step  # Round residuals may lie on a corner.
    pairs = ("gradient", loss.value, loss.gradient), ("curvature", loss.gradient, loss.curvature)
    for name, function, derivative in pairs:
        near, far = (
            (function(y, prediction + h) - function(y, prediction - h)) / (2 * h)
            for h in (step, np.pi * step)
        )
        # Where the two differences disagree, a corner or rounding has spoilt them.
        size = np.abs(far) + 1e-7 * np.abs(function(y, prediction)) / step
        sure = np.abs(near - far) <= _MISMATCH / 10 * size
        if name == "gradient":  # A value that does not move has lost its digits.
            sure &= far != 0
        given = derivative(y, prediction)
        wrong = sure & ~(np.abs(given - far) <= _MISMATCH * size)
        if sure.mean() > 0.5 and wrong.sum() > max(len(y) / 50, 2):
            row = int(np.flatnonzero(wrong)[0])
            raise InputError(
                f"The {name} of {loss!r} is not the derivative of its {function.__name__} by the "
                f"prediction. At y = {y[row]:.6g} and prediction = {prediction[row]:.6g} it is "
                f"{given[row]:.6g}, where the slope is {far[row]:.6g}."
            )
