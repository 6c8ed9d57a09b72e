"""`Descent` and `Descents`: what `descend` gives, and all that can be done with it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self, overload

from numpy.typing import ArrayLike

from slopes.api.display import Displayed, PlainText
from slopes.api.keywords import for_new_rows, refusing_unknown_options
from slopes.api.records import promoted
from slopes.compute.arrays import Floats
from slopes.options import DateOrder, DecimalMark, Markers
from slopes.results.descent import DescentResult, DescentsResult
from slopes.results.gradient_check import GradientMismatch, check_gradient
from slopes.results.prediction import forecast

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from slopes.report.plots.descent import PictureName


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

    def cost_at(self, w: ArrayLike | Mapping[str, float]) -> float:
        """The cost at the parameters `w`, given in the order and the units of `coef`.

        Example:
            >>> import slopes
            >>> descent = slopes.descend_arrays([1, 2, 3], [2, 4, 6], raw=True)
            >>> round(descent.cost_at([1, 2]), 9)
            0.5
        """
        return float(self.setup.cost.values(self.setup.parameters_of(w)[None])[0])

    def gradient_at(self, w: ArrayLike | Mapping[str, float]) -> Floats:
        """The cost's partial derivatives at `w`, both in the order and the units of `coef`."""
        return self.setup.cost.gradient(self.setup.parameters_of(w))

    def check_gradient(self, fn: Callable[[Floats], ArrayLike]) -> Literal[True] | GradientMismatch:
        """True if your gradient is right. If not, a falsy result that says what differs.

        Args:
            fn: A function of an array of parameters, like `gradient_at`.

        Example:
            >>> import slopes
            >>> descent = slopes.descend("price ~ area", slopes.houses())
            >>> descent.check_gradient(lambda w: -descent.gradient_at(w))  # doctest: +ELLIPSIS
            Your gradient is -1 times the true one: the sign is wrong, ...
        """
        return check_gradient(self.setup, fn)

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
        """What the line of the last step predicts for each row, in the target's own units.

        Args:
            data: A table with the formula's inputs, or X after `descend_arrays`. It is not scaled.
            missing, sheet, decimal, dates, encoding: How to read a table, as in `fit`.
        """
        options = for_new_rows(self.setup.options.lasting, missing, sheet, decimal, dates, encoding)
        return forecast(self.line, data, None, options).prediction

    @refusing_unknown_options
    def plot(self, kind: PictureName | None = None, ax: Axes | None = None) -> Figure:
        """A Matplotlib figure: of one picture, or of the cost, the path and the line.

        Args:
            kind: "scatter", "cost", "path", "surface" or "line"; or "ladder" or "race", if run.
            ax: Your own axes to draw that on. A surface needs ones with projection="3d".
        """
        from slopes.report.plots.descent import descent_figure

        return descent_figure(self, kind, ax)

    def animate(self, path: str | os.PathLike[str]) -> None:
        """Write to `path`, which ends in .gif, the cost, the path and the line as they move."""
        from slopes.report.plots.animation import write_animation

        write_animation(self, path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write to `path` one self-contained HTML page on which the descent can be played."""
        from slopes.report.plots.draw import write_report

        write_report(self, path)

    def summary(self) -> str:
        """The rule and its constants, the cost and gradient along the way, the end, and why."""
        from slopes.report.descent import summarise_descent

        return PlainText(summarise_descent(self))

    def _repr_html_(self) -> str:
        from slopes.report.markup import inline_player
        from slopes.report.plots.player import player_section

        return super()._repr_html_() + inline_player(player_section(self))

    @property
    def _record(self) -> DescentResult:
        return self


@dataclass(frozen=True, repr=False)
class Descents(DescentsResult, Displayed, Sequence[Descent]):
    """A `Descent` for each of several formulas, in the order given."""

    descents: tuple[Descent, ...]

    @classmethod
    def from_record(cls, result: DescentsResult) -> Self:
        return cls(tuple(map(Descent.from_record, result.descents)))

    @overload
    def __getitem__(self, index: int) -> Descent: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Descent]: ...
    def __getitem__(self, index: int | slice) -> Descent | Sequence[Descent]:
        return self.descents[index]

    def __len__(self) -> int:
        return len(self.descents)

    @refusing_unknown_options
    def plot(
        self, kind: Literal["scatter", "cost", "line"] | None = None, ax: Axes | None = None
    ) -> Figure:
        """A Matplotlib figure of the curves as descended, each with its cost and true minimum.

        Args:
            kind: Only one picture: "line", "cost" or "scatter". With none, the first two.
            ax: Your own axes to draw that on.
        """
        from slopes.report.plots.descent import descents_figure

        return descents_figure(self, kind, ax)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write to `path` one self-contained HTML page of the curves and their costs."""
        from slopes.report.plots.draw import write_report

        write_report(self, path)

    def summary(self) -> str:
        """Each formula's cost beside its true minimum, and its verdict."""
        from slopes.report.descent import summarise_descents

        return PlainText(summarise_descents(self))

    @property
    def _record(self) -> DescentsResult:
        return self
