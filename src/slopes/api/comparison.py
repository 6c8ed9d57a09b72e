"""`compare`, and the `Comparison` that it gives."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self, cast, overload

from slopes.api.display import Displayed, PlainText
from slopes.api.keywords import refusing_unknown_options
from slopes.api.model import Model
from slopes.api.records import promoted
from slopes.fitting.compare import compare_formulas
from slopes.losses.names import LossName, loss_named
from slopes.losses.protocol import PointwiseLoss
from slopes.options import (
    ClusterNames,
    DateOrder,
    DecimalMark,
    Device,
    Markers,
    Options,
    PenaltyName,
    cluster_of,
    markers_of,
)
from slopes.progress import with_bar
from slopes.results.comparison import Candidate, ComparisonResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@refusing_unknown_options
@with_bar
def compare(
    formulas: Sequence[str],
    data: object,
    folds: int | Literal["loo"] = 10,
    *,
    where: str | None = None,
    weights: str | None = None,
    loss: LossName | PointwiseLoss = "squared",
    quantile: float | None = None,
    power: float | None = None,
    penalty: PenaltyName | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    cluster: ClusterNames = None,
    time: str | None = None,
    missing: Markers = (),
    sheet: str | int | None = None,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    encoding: str | None = None,
    scheduler: str | None = None,
    device: Device | None = None,
) -> Comparison:
    """Judge formulas for one target by their errors on rows that they were not fitted to.

    Each is fitted as `fit` would, to the same folds of the rows that all of them can use. The one
    chosen is the simplest whose held-out error is within one standard error of the least.

    Args:
        formulas: Each with the same target, which may be transformed in some.
        data: As in `fit`.
        folds: A number from 2 to 100, or "loo" to leave out each row, or cluster, in turn.
        cluster: A column. Whole clusters are held out. Of a list of two, the first's are.
        time: A column. Time is cut into `folds` stretches, and each in the later half is
            predicted from the earlier ones. So it is too where an input is a date or is evenly
            spaced, and even the best formula leaves noise that runs on in time.
        where, weights, loss, quantile, power, penalty, strength, l1_ratio, missing, sheet, decimal,
            dates, encoding, scheduler, device: As in `fit`.

    Raises:
        InputError: The data, a formula or an option cannot be used.

    Example:
        >>> import slopes
        >>> comparison = slopes.compare(["price ~ age", "price ~ area + age"], slopes.houses())
        >>> comparison.chosen.formula
        'price ~ area + age'
    """
    options = Options(
        where=where,
        weights=weights,
        missing=markers_of(missing),
        loss=loss_named(loss, quantile, power),
        penalty=penalty,
        strength=strength,
        l1_ratio=l1_ratio,
        cluster=cluster_of(cluster),
        time=time,
        sheet=sheet,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        scheduler=scheduler,
        device=device,
    )
    return Comparison.from_record(compare_formulas(formulas, data, folds, options))


@dataclass(frozen=True)
class ComparedModel(Candidate):
    """How one formula did, with its `Model`. Errors are in the target's own units."""

    model: Model

    @classmethod
    def from_record(cls, candidate: Candidate) -> Self:
        return promoted(candidate, cls, model=Model.from_record(candidate.model))


@dataclass(frozen=True, repr=False)
class Comparison(ComparisonResult, Displayed, Sequence[ComparedModel]):
    """A sequence of how each formula did, in the order given."""

    candidates: tuple[ComparedModel, ...]

    @classmethod
    def from_record(cls, result: ComparisonResult) -> Self:
        candidates = tuple(map(ComparedModel.from_record, result.candidates))
        return promoted(result, cls, candidates=candidates)

    @overload
    def __getitem__(self, index: int) -> ComparedModel: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[ComparedModel]: ...
    def __getitem__(self, index: int | slice) -> ComparedModel | Sequence[ComparedModel]:
        return self.candidates[index]

    def __len__(self) -> int:
        return len(self.candidates)

    @property
    def chosen(self) -> ComparedModel:
        """The simplest formula within one paired standard error of the best."""
        return cast(ComparedModel, super().chosen)

    def plot(self) -> Figure:
        """A Matplotlib figure of the curves over the data, and the training and held-out errors."""
        from slopes.report.plots.draw import main_figure

        return main_figure(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write to `path` one self-contained HTML page about the comparison."""
        from slopes.report.plots.draw import write_report

        write_report(self, path)

    def summary(self) -> str:
        """A line for each formula, the choice, and the reasons for it."""
        from slopes.report.comparison import summarise_comparison

        return PlainText(summarise_comparison(self))

    @property
    def _record(self) -> ComparisonResult:
        return self
