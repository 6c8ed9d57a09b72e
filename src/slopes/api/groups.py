"""`fit_groups`, and the `Groups` that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from slopes.api.display import Displayed, PlainText
from slopes.api.keywords import for_new_rows, refusing_unknown_options
from slopes.api.model import Model
from slopes.compute.arrays import Floats
from slopes.fitting.groups import fit_by_group
from slopes.losses.names import LossName, loss_named
from slopes.losses.protocol import PointwiseLoss
from slopes.options import (
    ClusterNames,
    DateOrder,
    DecimalMark,
    Device,
    ErrorsName,
    Markers,
    MethodName,
    Options,
    PenaltyName,
    cluster_of,
    markers_of,
)
from slopes.progress import with_bar
from slopes.questions.means import IntervalKind, with_intervals
from slopes.results.groups import GroupResults
from slopes.results.prediction import forecast

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


@refusing_unknown_options
@with_bar
def fit_groups(
    formula: str,
    data: object,
    by: str,
    *,
    where: str | None = None,
    weights: str | None = None,
    loss: LossName | PointwiseLoss = "squared",
    quantile: float | None = None,
    power: float | None = None,
    penalty: PenaltyName | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    errors: ErrorsName = "robust",
    cluster: ClusterNames = None,
    time: str | None = None,
    lags: int | None = None,
    method: MethodName = "auto",
    missing: Markers = (),
    sheet: str | int | None = None,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    encoding: str | None = None,
    scheduler: str | None = None,
    device: Device | None = None,
) -> Groups:
    """Fit a formula to each group of rows on its own, by minimising the same objective as `fit`.

    Args:
        formula, data: As in `fit`.
        by: The column whose values name the groups.
        where, weights, loss, quantile, power, penalty, strength, l1_ratio, errors, cluster, time,
            lags, method, missing, sheet, decimal, dates, encoding, scheduler, device: As in `fit`.

    Raises:
        InputError: As in `fit`, or no group can be fitted. One that cannot is listed in `.skipped`.

    Example:
        >>> import slopes
        >>> groups = slopes.fit_groups("price ~ area", slopes.houses(), by="district")
        >>> list(groups), list(groups["Harbour"].coef)
        (['Harbour', 'Meadows', 'Old Town'], ['Intercept', 'area'])
    """
    options = Options(
        where=where,
        weights=weights,
        missing=markers_of(missing),
        loss=loss_named(loss, quantile, power),
        penalty=penalty,
        strength=strength,
        l1_ratio=l1_ratio,
        errors=errors,
        cluster=cluster_of(cluster),
        time=time,
        lags=lags,
        method=method,
        sheet=sheet,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        scheduler=scheduler,
        device=device,
    )
    return Groups(fit_by_group(formula, data, by, options))


class Groups(Displayed, Mapping[str, Model]):
    """A mapping from each group's name, as text, to its `Model`. It is used and saved as one."""

    def __init__(self, results: GroupResults) -> None:
        self._results = results
        self._models: dict[str, Model] = {}

    def __getitem__(self, group: object) -> Model:
        name = self._results.name_of(group)
        if name not in self._models:
            self._models[name] = Model.from_record(self._results[name])
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @property
    def by(self) -> str:
        """The column whose values name the groups."""
        return self._results.by

    @property
    def skipped(self) -> dict[str, str]:
        """The groups that could not be fitted, each with the reason."""
        return self._results.skipped

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows were in no group's data, by reason."""
        return self._results.dropped

    @property
    def converged(self) -> bool:
        """Whether every group's fit did."""
        return self._results.converged

    def table(self) -> pl.DataFrame:
        """A Polars frame with a row for each group: its rows, R², coefficients and their errors."""
        from slopes.report.groups import groups_frame

        return groups_frame(self._results)

    @refusing_unknown_options
    def predict(
        self,
        data: object,
        *,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> Floats:
        """Each row's prediction by its own group's model; NaN, with a warning, if there is none.

        Args:
            data: A table with the formula's inputs and the column `by`.
            missing, sheet, decimal, dates, encoding: How to read it, as in `fit`.

        Example:
            >>> import slopes
            >>> groups = slopes.fit_groups("price ~ area", slopes.houses(), by="district")
            >>> groups.predict({"area": 100, "district": ["Harbour", "Meadows"]}).shape
            (2,)
        """
        options = for_new_rows(self._results.options, missing, sheet, decimal, dates, encoding)
        return forecast(self._results, data, None, options).prediction

    @refusing_unknown_options
    def interval(
        self,
        data: object,
        level: float = 0.9,
        *,
        kind: IntervalKind = "new",
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> tuple[Floats, Floats]:
        """The lower and upper bounds for a new observation in each row, by its own group's model.

        Args:
            level: The probability that the bounds hold the observation.
            kind: "new" or "mean", as in `Model.interval`.
            data, missing, sheet, decimal, dates, encoding: As in `predict`.
        """
        options = for_new_rows(self._results.options, missing, sheet, decimal, dates, encoding)
        bounded = forecast(with_intervals(self._results, kind), data, level, options)
        return bounded.lower, bounded.upper

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all the models to `path` as one JSON file, for `slopes.load`."""
        from slopes.results.file.store import save

        save(self._results, path)

    def plot(self) -> Figure:
        """A Matplotlib figure of each group's coefficients, with their intervals."""
        from slopes.report.plots.draw import main_figure

        return main_figure(self._results)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write to `path` one self-contained HTML page about the groups."""
        from slopes.report.plots.draw import write_report

        write_report(self._results, path)

    def summary(self) -> str:
        """A line for each group, and the groups that were skipped."""
        from slopes.report.groups import summarise_groups

        return PlainText(summarise_groups(self._results))

    @property
    def _record(self) -> GroupResults:
        return self._results
