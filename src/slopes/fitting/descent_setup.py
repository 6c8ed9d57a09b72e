"""Setting up the textbook's cost on some rows, with its true minimum to judge a run by."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

import numpy as np

from slopes.compute.arrays import Floats
from slopes.data.matrices import AnyDesign
from slopes.data.plot_sample import PlotSample
from slopes.data.provenance import Provenance
from slopes.descent.quadratic import principal_axes
from slopes.descent.rules import NonlinearConjugateGradient
from slopes.descent.verdict import CLOSE, Spectrum
from slopes.errors import InputError
from slopes.fitting.build_result import coefficients
from slopes.fitting.problem import pose
from slopes.formula.baselines import against_baselines, baseline_columns
from slopes.formula.design import Design
from slopes.hessians.dense import DenseData
from slopes.inference.infer import sum_of_squares
from slopes.inference.null_space import NullSpace
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import Loss
from slopes.losses.squared import Squared
from slopes.losses.taught import as_taught, for_fitting
from slopes.objectives.textbook import MomentLoss, RowLoss, StoppingAtZero, TextbookCost
from slopes.options import Options
from slopes.results.descent import ArraySample, DescentSetup
from slopes.results.descent_settings import DescentSettings
from slopes.rows.line import Line
from slopes.solvers.choose import solve
from slopes.solvers.flat import flat_level
from slopes.solvers.smooth import check_derivatives
from slopes.solvers.textbook import Textbook

MAX_CELLS = 2**26
"""Steps that read the rows need them in memory, scaled. This is 512 MB of them."""
_EXACT = 1e-20
"""A line that leaves this share of the target's variance leaves nothing."""
_SEARCH_STEPS = 200


def set_up(
    data: DenseData,
    design: AnyDesign,
    settings: DescentSettings,
    options: Options,
    provenance: Provenance,
    plot_sample: PlotSample | ArraySample,
) -> DescentSetup:
    moments, quadratic = data.moments, options.loss.quadratic
    fits_in_memory = moments.count * (design.width + 1) <= MAX_CELLS
    if not (quadratic or fits_in_memory):
        raise InputError(
            f"Under this loss every step reads every row, so rows × parameters may be at most "
            f"{MAX_CELLS:,}. Use fewer rows, or use fit."
        )
    if settings.cost == "mse" and not quadratic:
        raise InputError('cost "mse" needs squared loss.')
    gain, scales = 2 if settings.cost == "mse" else 1, not settings.raw
    book = Textbook.of(data, design.intercept, scales, scales and settings.scale == "both", gain)
    centre, unit = float(book.centre[-1]), float(book.scale[-1])
    spread = float(np.sqrt(moments.squares[-1] / moments.weight)) or 1.0

    loss = for_fitting(options.loss, centre, unit, spread)
    problem = pose(data.rows, design, replace(options, loss=loss), provenance, moments)
    convex = loss is options.loss or _is_convex(
        book.scaled(data.sample, options.loss), options.loss
    )
    spec = problem.spec if convex else replace(problem.spec, loss=Squared())
    solution = solve(data, spec)
    best, flat = book.parameters(solution.line), _flat_line(data, book, options.loss)
    mean_square = float(sum_of_squares(data, solution) / moments.weight)
    exact = spec.penalty.absent and mean_square <= _EXACT * spread**2
    taught = as_taught(options.loss, unit, spread, spread if exact else solution.scale)
    penalty = _on_parameters(spec.penalty * (gain * taught.share), book)

    rows = None
    if not quadratic or "sgd" in settings.methods:
        rows = book.scaled(data.rows if fits_in_memory else data.sample, taught.loss)
    if quadratic:
        least, hessian, form = gain * mean_square / (2 * unit**2), book.hessian, book.form
        on_moments = MomentLoss(hessian, form.slope, float(form.height), best, least)
        cost = TextbookCost(on_moments, penalty)
    else:
        assert rows is not None
        cost = TextbookCost(rows, penalty)
        best = best if convex else _lowest_found(cost, [best, flat])
        # Separated rows leave no curvature where the cost is lowest.
        hessian = rows.hessian(curvature_near(rows, flat if solution.edges else best, options.loss))
    hessian = hessian + np.diag(penalty.l2)
    return DescentSetup(
        design=design,
        options=options,
        book=book,
        taught=taught,
        cost=cost,
        strength=None if problem.strength is None else float(problem.strength),
        count=int(moments.count),
        weight=None if moments.weight == moments.count else float(moments.weight),
        rows=rows,
        hessian=hessian,
        spectrum=_spectrum(cost, hessian, best, flat),
        best=best,
        best_original=in_original_units(design, book, best),
        certain=convex and solution.converged,
        separated=solution.edges is not None,
        null=NullSpace.of(data, spec, solution),
        plot_sample=plot_sample,
        dropped=dict(provenance.dropped),
        account=provenance.account,
    )


def curvature_near(rows: RowLoss, w: Floats, loss: Loss) -> Floats:
    """Each row's, over the distance that a descent's last steps move a prediction."""
    if loss.family:
        return loss.curvature(rows.y, rows.predict(w))
    typical = float(np.median(np.abs(rows.predict(w) - rows.y)))
    return rows.curvature(w, 0.3 * max(typical, 0.01 * float(rows.y.std() or 1)))


def in_original_units(design: AnyDesign, book: Textbook, w: Floats) -> dict[str, float]:
    """The parameters of a descent as coefficients by term, as `fit` would state them."""
    estimates, baselines = coefficients(design, book.line(w)), set()
    if isinstance(design, Design) and design.formula.every_level:
        estimates, baselines = against_baselines(design, estimates), set(baseline_columns(design))
    intercept, *slopes = estimates.tolist()
    coef = {
        name: slopes[j] for j, name in enumerate(design.names) if slopes[j] or j not in baselines
    }
    return {"Intercept": intercept, **coef} if design.intercept else coef


def _on_parameters(penalty: Penalty, book: Textbook) -> Penalty:
    """A penalty on the slopes in the user's units, as one on the parameters descended in."""
    ratio, bias = book.scale[-1] / book.scale[:-1], [0.0] if book.intercept else []
    return Penalty(np.append(bias, penalty.l1 * ratio), np.append(bias, penalty.l2 * ratio**2))


def _is_convex(sample: RowLoss, loss: Loss) -> bool:
    """Whether a student's loss seems to be. A wrong gradient, or no minimum, is refused."""
    y, spread = sample.y, float(sample.y.std()) or 1.0
    reach = spread * np.geomspace(0.01, 100, 25)
    with np.errstate(all="ignore"):
        check_derivatives(for_fitting(loss, 0, 1, spread), y, np.full_like(y, y.mean()))
        slopes = np.array([loss.gradient(y, y + r) for r in (*-reach[::-1], *reach)])
        pulls, rounding = slopes @ sample.weights, 1e-9 * np.abs(slopes).max() * len(y)
        if rounding and (pulls.min() > -rounding or pulls.max() < rounding):
            raise InputError(
                "This loss has no minimum: it keeps falling as the predictions all go one way. "
                'If it needs the target as it is, such as 0 or 1, give scale="inputs".'
            )
        return not (np.diff(slopes, axis=0) < -1e-9 * np.abs(slopes[1:])).any()


def _lowest_found(cost: TextbookCost, starts: list[Floats]) -> Floats:
    """A cost that is not convex may have many minima. This is the lowest that the starts reach."""
    rule, found = NonlinearConjugateGradient(cost.gradient), list(starts)
    with np.errstate(all="ignore"):
        for start in map(cost.at, starts):
            points = rule.steps(StoppingAtZero(cost, start), start)
            found += [point.w for point in islice(points, _SEARCH_STEPS)]
        return found[np.nan_to_num(cost.values(np.array(found)), nan=np.inf).argmin()]


def _flat_line(data: DenseData, book: Textbook, loss: Loss) -> Floats:
    """The parameters that predict the target's mean or, with no bias, zero."""
    zeros = np.zeros(data.rows.width)
    return book.parameters(Line(zeros, flat_level(data, loss), zeros))


def _spectrum(cost: TextbookCost, hessian: Floats, best: Floats, flat: Floats) -> Spectrum:
    curvatures, directions = principal_axes(hessian)
    if not len(curvatures):
        raise InputError("The cost is the same for every line, so it has no slope to descend.")
    minimum, at_flat, at_zero = cost.values(np.array([best, flat, 0 * best])).tolist()
    if abs(minimum) <= (1e-26 if isinstance(cost.loss, MomentLoss) else 1e-15) * abs(at_flat):
        minimum = 0.0  # The rest is rounding.
    # A share of a minimum that is all but zero is out of reach, so the margin has a floor.
    floor = max(1e-12 * (at_flat - minimum), 1e-20 * (at_zero - minimum))
    return Spectrum(curvatures, directions, minimum, max(CLOSE * abs(minimum), floor) or 1e-12)
