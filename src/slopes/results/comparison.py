"""The result of comparing formulas."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

from slopes.columns import Account
from slopes.data.plot_sample import PlotSample
from slopes.report.text import account_lines, number, shortened, table, wrapped
from slopes.results.fit import FitResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Candidate:
    """One formula's showing. Errors are in the target's own units."""

    formula: str
    parameters: float
    cost: float
    """J = (1/2m) Σ residual² on the training rows, with the formula's target z-scored."""
    training_rmse: float
    heldout_rmse: float
    heldout_stderr: float
    heldout_cost: float
    """Half the held-out mean squared error, with the target z-scored."""
    excess: float
    """How far the mean held-out loss is above the best one's."""
    excess_stderr: float
    """The standard error of that, paired row by row."""
    chosen: bool
    model: FitResult
    """The fit to all the rows, with classical errors."""


@dataclass(frozen=True, repr=False)
class ComparisonResult(Sequence[Candidate]):
    """The candidates, in the order given."""

    candidates: tuple[Candidate, ...]
    target: str
    folds: int | str
    rows_used: int
    dropped: dict[str, int]
    account: Account
    plot_sample: PlotSample

    @overload
    def __getitem__(self, index: int) -> Candidate: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Candidate]: ...
    def __getitem__(self, index: int | slice) -> Candidate | Sequence[Candidate]:
        return self.candidates[index]

    def __len__(self) -> int:
        return len(self.candidates)

    @property
    def chosen(self) -> Candidate:
        """The simplest formula within one paired standard error of the best."""
        return next(candidate for candidate in self if candidate.chosen)

    def findings(self) -> Iterator[str]:
        """The choice and the reasons for it, as sentences."""
        chosen, best = self.chosen, min(self, key=lambda c: c.excess)
        if chosen.excess <= best.excess:
            yield f"Chosen: {chosen.formula}. It does best on the held-out rows."
        else:
            yield (
                f"Chosen: {chosen.formula}. It is the simplest within one standard error of the "
                f"best on the held-out rows, {best.formula}."
            )
        closest = min(self, key=lambda candidate: candidate.training_rmse)
        if closest.excess > chosen.excess and closest.parameters > chosen.parameters:
            yield (
                f"{closest.formula} has the lowest training cost but does worse on held-out rows: "
                "it is overfitting."
            )
        for candidate in self:
            if not candidate.model.converged:
                yield f"{candidate.formula} did not converge, so its figures are rough."

    def summary(self) -> str:
        rows = [["", "formula", "parameters", "training cost", "held-out RMSE", "std error"]]
        for c in self:
            figures = (
                number(c.parameters, 3),
                f"{c.cost:.6f}",
                number(c.heldout_rmse),
                number(c.heldout_stderr, 3),
            )
            rows.append(["*" * c.chosen, shortened(c.formula, 48), *figures])
        held = "Each row is" if self.folds == "loo" else f"Each of {self.folds} folds is"
        key = (
            f"{held} held out in turn. RMSE is in the units of {self.target}; the cost is z-scored."
        )
        lines = [
            *account_lines(self.rows_used, self.dropped, self.account),
            "",
            *table(rows, left=(0, 1)),
            "",
        ]
        return "\n".join(
            lines + [line for text in (key, *self.findings()) for line in wrapped(text)]
        )

    def plot(self) -> Figure:
        """The candidates over the data, and their training and held-out errors."""
        from slopes.report import comparison_figure

        return comparison_figure(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page about the comparison."""
        from slopes.report import comparison_page

        comparison_page(self, path)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from slopes.report import notebook_html

        return notebook_html(self)
