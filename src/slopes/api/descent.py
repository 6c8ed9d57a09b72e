"""`descend`, and the `Descent` that it gives."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from slopes.api.display import Displayed
from slopes.api.keywords import refusing_unknown_options
from slopes.api.records import promoted
from slopes.fitting.descend import descend_table
from slopes.options import DateOrder, DecimalMark, Device, Markers, Options, markers_of
from slopes.results.descent import CostName, DescentResult, DescentSettings, methods_of
from slopes.solvers.textbook import Method

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@refusing_unknown_options
def descend(
    formula: str,
    data: object,
    rate: float | None = None,
    steps: int = 10_000,
    start: float = 0.0,
    *,
    raw: bool = False,
    cost: CostName = "half-mse",
    stop_below: float | None = None,
    method: Method | Sequence[Method] = "gd",
    ladder: bool = False,
    batch_size: int = 32,
    seed: int = 0,
    every: int = 500,
    where: str | None = None,
    weights: str | None = None,
    missing: Markers = (),
    sheet: str | int | None = None,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    encoding: str | None = None,
    scheduler: str | None = None,
    device: Device | None = None,
) -> Descent:
    """Run gradient descent as it is taught, and keep every step.

    The cost is J = (1/2m) Σ residual² over the m rows, with the terms and the target z-scored. Each
    step of "gd" updates the bias and all the weights at once, by w = w − rate × gradient.

    Args:
        formula, data: As in `fit`.
        rate: The learning rate. With none, a good one is chosen from the curvature.
        steps: The most steps to take. It stops sooner on convergence or divergence.
        start: The first value of every parameter.
        raw: Leave the terms and the target as they are, not z-scored.
        cost: "half-mse" is J. "mse" is twice that, and so is its gradient.
        stop_below: Stop once the cost is under this.
        method: "gd", "momentum", "cg", "adam" or "sgd". Several give a `.race`.
        ladder: Also run the rates 0.001, 0.003, … 3, as `.ladder`.
        batch_size: The rows in each step of "sgd".
        seed: Shuffles the rows for "sgd".
        every: The summary shows the cost after every so many steps.
        where, weights, missing, sheet, decimal, dates, encoding, scheduler, device: As in `fit`.

    Raises:
        InputError: The data, formula or an option cannot be used. To diverge is not an error.

    Example:
        >>> import slopes
        >>> print(slopes.descend("price ~ area", slopes.houses(), rate=0.001, steps=100).verdict)
        too slow
    """
    settings = DescentSettings(
        rate=rate,
        steps=steps,
        start=start,
        raw=raw,
        cost=cost,
        stop_below=stop_below,
        methods=methods_of(method),
        ladder=ladder,
        batch_size=batch_size,
        seed=seed,
        every=every,
    )
    options = Options(
        where=where,
        weights=weights,
        missing=markers_of(missing),
        sheet=sheet,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        scheduler=scheduler,
        device=device,
    )
    return Descent.from_record(descend_table(formula, data, settings, options))


@dataclass(frozen=True, repr=False)
class Descent(DescentResult, Displayed):
    """One run of a textbook rule: its `trace`, its `verdict`, and the runs made beside it."""

    ladder: tuple[Descent, ...] = ()
    race: tuple[Descent, ...] = ()

    @classmethod
    def from_record(cls, result: DescentResult) -> Self:
        ladder = tuple(map(cls.from_record, result.ladder))
        race = tuple(map(cls.from_record, result.race))
        return promoted(result, cls, ladder=ladder, race=race)

    def plot(self) -> Figure:
        """A Matplotlib figure of the cost, the path over its contours, and the line."""
        from slopes.report.plots.draw import main_figure

        return main_figure(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write to `path` one self-contained HTML page on which the descent can be played."""
        from slopes.report.plots.draw import write_report

        write_report(self, path)

    def summary(self) -> str:
        """The cost along the way, where the run ended, and why."""
        from slopes.report.descent import summarise_descent

        return summarise_descent(self)

    @property
    def _record(self) -> DescentResult:
        return self
