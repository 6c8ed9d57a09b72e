"""How sure a fit's coefficients are: their standard errors, and the degrees of freedom of each."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.deferred import deferrable
from slopes.data.matrices import AnyDesign
from slopes.inference.contrasts import Rebased, free_of_baselines, with_rebased
from slopes.inference.covariance import Covariance, is_lost
from slopes.inference.distributions import f_pvalue
from slopes.inference.freedom import Freedoms, OwnFreedoms
from slopes.rows.line import Line

BESIDES_STDERR = "f", "tested", "covariance", "own_freedom", "rebased_freedom"


@deferrable(*BESIDES_STDERR)
@dataclass(frozen=True)
class Uncertainty:
    kind: str
    """That of the `Errors` that gave it."""
    stderr: Floats
    """The intercept's first. NaN where there is none."""
    freedom: float
    """The degrees of freedom of the residuals, or of the clusters."""
    f: float | None = None
    tested: int = 0
    """How many slopes the F statistic tests."""
    covariance: Covariance | None = None
    """Version 1 of the model file did not keep it."""
    own_freedom: Floats | None = None
    """Each coefficient's, where they differ."""
    rebased_freedom: dict[Rebased, float] = field(default_factory=dict)
    """Those of the slopes that other baselines would give."""

    @property
    def each_freedom(self) -> Floats:
        """In the order of `stderr`."""
        if self.own_freedom is None:
            return np.full(len(self.stderr), self.freedom)
        return self.own_freedom

    def freedoms(self, design: AnyDesign, anchor: Floats) -> Freedoms:
        """What finds those of any other contrast."""
        covariance = self.covariance
        if covariance is None or self.own_freedom is None:
            return Freedoms(self.freedom)
        sums, terms = list(self.rebased_freedom), covariance.terms
        directions = with_rebased(covariance.reported_root(design, anchor), sums)
        own = np.append(self.own_freedom[terms], list(self.rebased_freedom.values()))
        counted, kept = free_of_baselines(len(terms), sums), ~is_lost(directions, covariance.lost)
        return OwnFreedoms(self.freedom, covariance, directions[kept], own[kept], counted[kept])

    def overall_pvalue(self, design: AnyDesign, line: Line) -> float | None:
        """Of the claim that every slope is zero."""
        if self.f is None:
            return None
        if self.covariance is None or self.own_freedom is None:
            return f_pvalue(self.tested, self.freedom, self.f)
        freedoms, gaps = (
            self.freedoms(design, line.anchor),
            self.covariance.whitened_slopes(line.slopes),
        )
        if len(gaps) == 2:
            return f_pvalue(1, freedoms.along(np.array([[0.0, 1.0]])).item(), self.f)
        if self.tested < len(gaps) - 1:  # Some slopes make up a constant, which is not tested.
            gaps = 0 * gaps
        p = freedoms.joint_pvalue(None, gaps[1:], self.f, self.tested)
        return None if np.isnan(p) else p
