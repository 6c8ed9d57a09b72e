"""Posing a problem: from rows and options to their moments and what is to be minimised."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from slopes.data.array_keys import with_possible_times
from slopes.data.matrices import AnyDesign
from slopes.data.provenance import Provenance
from slopes.formula.design import Design
from slopes.hessians.data import Data
from slopes.hessians.kinds import read
from slopes.losses.penalty import Penalty
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.rows.block import Rows
from slopes.rows.keys import NO_KEYS, Keys
from slopes.selection.folds import BY_ROWS, Folding, split
from slopes.selection.strengths import Validation, validate
from slopes.solvers.choose import strengths_to_try
from slopes.solvers.specification import Specification

if TYPE_CHECKING:
    from slopes.absorb.within import Absorbed


@dataclass(frozen=True)
class Problem:
    data: Data
    spec: Specification
    design: AnyDesign
    """What the columns are, so that results can name them."""
    options: Options
    strength: float | None
    """The penalty's, as given or as cross-validated."""
    provenance: Provenance
    keys: Keys = NO_KEYS
    """Those that the rows' blocks carry."""
    folding: Folding = BY_ROWS
    validation: Validation | None = None
    """How the strength was chosen, if it was."""
    absorbed: Absorbed | None = None
    """The fixed effects, if the `data` is what they leave."""

    @classmethod
    def of(
        cls,
        data: Data,
        design: AnyDesign,
        options: Options,
        strength: float | None,
        provenance: Provenance,
    ) -> Problem:
        spec = specification(data, design, options, strength or 0.0)
        return cls(data, spec, design, options, strength, provenance)


def pose(
    rows: Rows,
    design: AnyDesign,
    options: Options,
    provenance: Provenance,
    gathered: Moments | None = None,
    keys: Keys = NO_KEYS,
) -> Problem:
    """Gather the moments, unless reading the table did, and choose the strength if need be."""
    folding, strength, validation = Folding.of(rows, keys), options.strength, None
    if options.cross_validated:
        data, validation = cross_validate(rows, design, options, folding)
        strength = validation.best
    else:
        data = read(rows, gathered)
    spec = specification(data, design, options, strength or 0.0)
    return Problem(data, spec, design, options, strength, provenance, keys, folding, validation)


def cross_validate(
    rows: Rows, design: AnyDesign, options: Options, folding: Folding
) -> tuple[Data, Validation]:
    """The rows with their moments, and the held-out error at each strength."""
    data, folds = split(rows, folding)
    spec = replace(specification(data, design, options, 1.0), method="auto")
    strengths = strengths_to_try(data, spec, options.lasso_share)
    return data, validate(folds.values(), spec, strengths)


def specification(
    data: Data, design: AnyDesign, options: Options, strength: float
) -> Specification:
    """The penalty falls on the slopes of the z-scored columns.

    Its ridge part is divided by the target's spread wherever it is added to something linear in the
    target, so that the balance between the two does not depend on the target's units. Under a link
    the slopes have none of those.
    """
    moments, intercept = data.moments, design.intercept
    has_levels = isinstance(design, Design) and len(design.dense) < design.width
    if not strength:
        absent = Penalty(*np.zeros((2, data.rows.width)))
        return Specification(absent, options.loss, intercept, options.method, any_order=has_levels)
    variance = moments.squares / moments.weight + (0 if intercept else moments.mean**2)
    spread, share = np.sqrt(variance), options.lasso_share
    unitless = options.loss.family or (options.loss.quadratic and share == 0)
    unit = 1.0 if unitless else spread[-1] or 1.0
    penalty = Penalty(share * spread[:-1], (1 - share) * variance[:-1] / unit) * strength
    return Specification(penalty, options.loss, intercept, options.method, any_order=has_levels)


def with_times(problem: Problem) -> Problem:
    """The same problem, knowing which columns of X may be time, where that is to be found out."""
    if problem.options.errors != "robust" or problem.keys != NO_KEYS:
        return problem
    data, keys = with_possible_times(problem.data, problem.design)
    return replace(problem, data=data, keys=keys) if keys.times else problem
