"""What a penalty's name and strength mean in `fit`, and cross-validating the strength."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design
from slopes.losses.penalty import Penalty
from slopes.options import Options
from slopes.rows.block import Rows
from slopes.selection.folds import split
from slopes.selection.paths import flattening_strength, heldout_errors
from slopes.solvers.problem import Data, Specification

FOLDS = 10


def specification_for(
    data: Data, options: Options, design: AnyDesign, strength: float | None
) -> Specification:
    """The penalty falls on the slopes of the z-scored columns.

    Its ridge part is divided by the target's spread wherever it is added to something linear in the
    target, so that the balance between the two does not depend on the target's units.
    """
    moments, intercept = data.moments, design.intercept
    variance = moments.squares / moments.weight + (0 if intercept else moments.mean**2)
    spread, share = np.sqrt(variance), options.lasso_share
    unit = 1.0 if options.loss.quadratic and share == 0 else spread[-1] or 1.0
    penalty = Penalty(share * spread[:-1], (1 - share) * variance[:-1] / unit) * (strength or 0.0)
    named = isinstance(design, Design) and len(design.dense) < design.width
    return Specification(penalty, options.loss, intercept, options.method, any_order=named)


def cross_validate(rows: Rows, options: Options, design: AnyDesign) -> tuple[Data, float]:
    """The rows with their moments, and the strength with the least held-out error."""
    data, folds = split(rows, FOLDS)
    spec = replace(specification_for(data, options, design, 1.0), method="auto")
    quick = options.loss.quadratic and not data.wide
    if not options.lasso_share:
        strongest, decades = 1e3, 5 if data.wide else 9
    else:
        # A robust loss pulls no z-scored slope harder than 3, whatever the target's units.
        strongest = 3 / options.lasso_share
        if options.loss.quadratic:
            strongest = flattening_strength(data, spec) or 1.0
        decades = 4 if data.moments.count > rows.width else 2
    strengths = strongest * np.logspace(0, -decades, 100 if quick else 16)
    weights = [fold.test.moments.weight for fold in folds.values()]
    errors = heldout_errors(folds.values(), spec, strengths) @ weights
    # Among errors that differ only by rounding, the strongest penalty wins.
    return data, float(strengths[np.argmax(errors <= errors.min() * (1 + 1e-9))])
