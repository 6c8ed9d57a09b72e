"""The result of comparing formulas."""

from __future__ import annotations

from dataclasses import dataclass

from slopes.columns import Account
from slopes.data.plot_sample import PlotSample
from slopes.results.fit import FitResult
from slopes.selection.folds import HeldOutBy


@dataclass(frozen=True)
class Candidate:
    """How one formula did. Errors are in the target's own units."""

    formula: str
    parameters: float
    cost: float
    """J = (1/2m) Σ residual² on the training rows, with the formula's target z-scored.

    Under a link it is half their mean deviance.
    """
    training_rmse: float
    heldout_rmse: float
    heldout_stderr: float
    heldout_cost: float
    """Half the held-out mean squared error, with the target z-scored."""
    excess: float
    """How far the mean held-out loss is above the best one's."""
    excess_stderr: float
    """The standard error of that, paired row by row; or with clusters or time, fold by fold."""
    chosen: bool
    model: FitResult
    """The fit to all the rows. If they are independent and there is no link, its errors are
    classical."""
    heldout_deviance: float | None = None
    """Under a link, the mean for a held-out row. The choice then goes by this."""
    deviance_stderr: float | None = None

    @property
    def errors(self) -> tuple[float, float]:
        """On the training rows and held out: the RMSE or, under a link, the mean deviance."""
        if self.heldout_deviance is None:
            return self.training_rmse, self.heldout_rmse
        return 2 * self.cost, self.heldout_deviance


@dataclass(frozen=True, repr=False)
class ComparisonResult:
    """Several formulas for one target, judged on the same rows and the same folds."""

    candidates: tuple[Candidate, ...]
    """In the order given."""
    target: str
    folds: int | str
    """How many, or "loo" if each row was left out in turn."""
    rows_used: int
    dropped: dict[str, int]
    account: Account
    plot_sample: PlotSample
    heldout_by: HeldOutBy
    column: str | None
    """The name of the clusters or the time that the folds go by."""

    @property
    def chosen(self) -> Candidate:
        """The simplest formula within one paired standard error of the best."""
        return next(candidate for candidate in self.candidates if candidate.chosen)
