"""`Model`: a fit, and all that can be done with it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self, overload

from slopes.api.arrays import DaskArray, DaskFrame, ForeignArray
from slopes.api.display import Displayed, PlainText
from slopes.api.keywords import for_new_rows, refusing_unknown_options
from slopes.api.questions import Questions
from slopes.api.records import promoted
from slopes.compute.arrays import Floats
from slopes.options import DateOrder, DecimalMark, Device, Markers
from slopes.questions.means import IntervalKind, with_intervals
from slopes.results.fit import FitResult
from slopes.results.prediction import forecast

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Model(Questions, Displayed):
    """A fitted line, how sure it is, and all that predicting needs. Saved, it holds no rows.

    `fit` and `fit_arrays` give one. `coef`, `stderr`, `tvalue` and `pvalue` are dicts by term.

    Example:
        >>> import slopes
        >>> model = slopes.fit("price ~ area + age", slopes.houses())
        >>> model.rows_used, model.converged, list(model.stderr)
        (600, True, ['Intercept', 'area', 'age'])
    """

    @classmethod
    def from_record(cls, result: FitResult) -> Self:
        return promoted(result, cls)

    # A table has no type of its own, so the last overload takes anything, and overlaps the others.
    @overload
    def predict(self, data: DaskFrame) -> Floats | DaskArray: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, data: ForeignArray) -> ForeignArray: ...  # type: ignore[overload-overlap]
    @overload
    def predict(
        self,
        data: object,
        *,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> Floats: ...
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
    ) -> object:
        """The prediction for each row, in the target's own units.

        Under logistic loss it is the probability of `event`. A row gets NaN if it has a missing
        value, an unseen category, or a combination of values that the training rows say nothing
        about. A `SlopesWarning` says so.

        Args:
            data: A table with the formula's inputs, or X for a model that was fitted to arrays.
            missing, sheet, decimal, dates, encoding: How to read a table, as in `fit`.

        Returns:
            A float64 NumPy array. If X is of Dask, CuPy or PyTorch, an array of that library.

        Example:
            >>> import slopes
            >>> model = slopes.fit("y ~ x", {"x": [1, 2, 3], "y": [3, 5, 7]})
            >>> model.predict({"x": [1.5, 2.5]})
            array([4., 6.])
        """
        options = for_new_rows(self.options, missing, sheet, decimal, dates, encoding)
        return forecast(self, data, None, options).prediction

    @overload
    def interval(  # type: ignore[overload-overlap]
        self,
        data: DaskFrame,
        level: float = 0.9,
        *,
        kind: IntervalKind = "new",
        weights: object = None,
    ) -> tuple[Floats | DaskArray, Floats | DaskArray]: ...
    @overload
    def interval(  # type: ignore[overload-overlap]
        self,
        data: ForeignArray,
        level: float = 0.9,
        *,
        kind: IntervalKind = "new",
        weights: object = None,
    ) -> tuple[ForeignArray, ForeignArray]: ...
    @overload
    def interval(
        self,
        data: object,
        level: float = 0.9,
        *,
        kind: IntervalKind = "new",
        weights: object = None,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> tuple[Floats, Floats]: ...
    @refusing_unknown_options
    def interval(
        self,
        data: object,
        level: float = 0.9,
        *,
        kind: IntervalKind = "new",
        weights: object = None,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> tuple[object, object]:
        """The lower and upper bounds for a new observation in each row, as `predict` gives arrays.

        Args:
            data: As in `predict`.
            level: The probability that the bounds hold the observation.
            kind: "mean" bounds the prediction itself, by the fit's standard errors, and not a
                "new" observation. Logistic loss has only this kind.
            weights: Those of the rows of X, on the scale of the fit's. The bounds of a weighted fit
                follow them. A table gives them in its own column, if it has the fit's.
            missing, sheet, decimal, dates, encoding: How to read a table, as in `fit`.

        Example:
            >>> import slopes
            >>> model = slopes.fit("price ~ area", slopes.houses())
            >>> lower, upper = model.interval({"area": [80, 120]}, level=0.8)
            >>> lower < upper
            array([ True,  True])
        """
        options = for_new_rows(self.options, missing, sheet, decimal, dates, encoding)
        bounded = forecast(with_intervals(self, kind), data, level, options, weights)
        return bounded.lower, bounded.upper

    @refusing_unknown_options
    def update(
        self,
        data: object,
        y: object = None,
        weights: object = None,
        *,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
        scheduler: str | None = None,
        device: Device | None = None,
    ) -> Model:
        """A new model, with the coefficients of a fit to the earlier rows and these together.

        It needs squared loss. Robust errors need every row, so the new model has classical ones,
        and says so. If the rows share their noise, by cluster or in time, it has none.

        Args:
            data: The new rows: a table, or X for a model that was fitted to arrays.
            y, weights: Those that go with X.
            missing, sheet, decimal, dates, encoding, scheduler, device: As in `fit`.

        Example:
            >>> import slopes
            >>> model = slopes.fit("price ~ area", slopes.houses(600))
            >>> model.update(slopes.houses(400, seed=1)).rows_used
            1000
        """
        from slopes.fitting.update import update_fit

        options = self.options.reading(missing, sheet, decimal, dates, encoding, scheduler, device)
        return Model.from_record(update_fit(self, data, y, weights, options))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path` as JSON, for `slopes.load`."""
        from slopes.results.file.store import save

        save(self, path)

    @refusing_unknown_options
    def plot(self, data: object, y: object = None) -> Figure:
        """A Matplotlib figure of some rows, with the fit and its prediction band.

        Args:
            data: The rows to draw: a table, or X for a model that was fitted to arrays.
            y: The target that goes with X.

        Example:
            >>> import slopes
            >>> houses = slopes.houses()
            >>> slopes.fit("price ~ area", houses).plot(houses).savefig("fit.png")
        """
        from slopes.report.plots.draw import main_figure

        return main_figure(self, data, y)

    @refusing_unknown_options
    def report(self, path: str | os.PathLike[str], data: object, y: object = None) -> None:
        """Write one self-contained HTML page about the fit, with checks on its assumptions.

        Args:
            path: Where to write it.
            data, y: The rows to draw and to check the fit on, as in `plot`.

        Example:
            >>> import slopes
            >>> houses = slopes.houses()
            >>> slopes.fit("price ~ area", houses).report("fit.html", houses)
        """
        from slopes.report.plots.draw import write_report

        write_report(self, path, data, y)

    def summary(self, terms: Literal["all"] | None = None) -> str:
        """The fit as text: its coefficients, how well it fits, and its warnings.

        Args:
            terms: "all" lists every term, under its whole name. Otherwise a fit of more than 60
                terms leaves out its zeros, and gives its largest categories a line each.

        Example:
            >>> import slopes
            >>> model = slopes.fit("price ~ area + district", slopes.houses())
            >>> "district[Meadows]" in model.summary(terms="all")
            True
        """
        from slopes.report.summary import summarise

        return PlainText(summarise(self, terms))

    @property
    def _record(self) -> FitResult:
        return self
