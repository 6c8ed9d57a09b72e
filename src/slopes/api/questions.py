"""What can be asked of a `Model`: tests, effects, diagnostics, and its place in a paper's table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from slopes.api.keywords import refusing_unknown_options
from slopes.data.matrices import ArrayDesign
from slopes.options import DateOrder, DecimalMark, Markers
from slopes.results.fit import FitResult
from slopes.results.notes import warn

if TYPE_CHECKING:
    import polars as pl

    from slopes.questions.wald import WaldTest


class Questions(FitResult):
    """The answers use the fit's own kind of standard errors. In a frame, a missing one is null."""

    @refusing_unknown_options
    def table(self, level: float = 0.95) -> pl.DataFrame:
        """A Polars frame with a row for every coefficient: term, coef, stderr, t, p, lower, upper.

        Args:
            level: The probability that the bounds hold the true value.

        Example:
            >>> import slopes
            >>> slopes.fit("price ~ area + age", slopes.houses()).table()["term"].to_list()
            ['Intercept', 'area', 'age']
        """
        from slopes.questions.frames import coefficient_frame

        return coefficient_frame(self, level)

    @refusing_unknown_options
    def test(self, restrictions: str, level: float = 0.95) -> WaldTest:
        """Wald's test that some linear restrictions on the coefficients all hold.

        Args:
            restrictions: Equations with commas between them, such as "a = b, 2*c + d = 1", in the
                names of `coef`. A baseline counts as 0. "g = 0" is for all of a term's.
            level: That of the interval, which a single restriction has.

        Returns:
            `f`, `p`, and the number of independent restrictions as `freedom`. For a single one,
            also the `estimate`, `stderr` and `interval` of its left side less its right.

        Raises:
            InputError: A restriction cannot be read, or the rows cannot test it.

        Example:
            >>> import slopes
            >>> model = slopes.fit("price ~ area + age + district", slopes.houses())
            >>> model.test("district[Meadows] = district[Old Town]").p < 0.05
            True
        """
        from slopes.questions.wald import wald_test

        return wald_test(self, restrictions, level)

    def anova(self) -> pl.DataFrame:
        """A Polars frame with Wald's test of each term of the formula: term, freedom, f, p.

        Each is tested given all the terms that do not contain it (type II), so no baseline matters.

        Example:
            >>> import slopes
            >>> model = slopes.fit("price ~ poly(area, 3) + district", slopes.houses())
            >>> model.anova().select("term", "freedom").rows()
            [('poly(area, 3)', 3), ('district', 2)]
        """
        from slopes.questions.frames import anova_frame
        from slopes.questions.wald import anova_of

        tests, untested = anova_of(self)
        warn(*untested)
        return anova_frame(tests)

    @refusing_unknown_options
    def effects(
        self,
        data: object,
        by: str | None = None,
        *,
        where: str | None = None,
        level: float = 0.95,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> pl.DataFrame:
        """A Polars frame of each input's average effect on `predict`, with the others held.

        Its columns are term, effect, stderr, p, lower and upper. A number's effect is its slope, a
        0/1 input's is from 0 to 1, a level's is against the baseline, and a condition's its jump.

        Args:
            data: The rows to average over, as in `predict`.
            by: A column. Each group of rows that share its value gets its own averages.
            where: A filter on the rows. By default it is the fit's own; "" passes them all.
            level: The probability that the bounds hold the true effect.
            missing, sheet, decimal, dates, encoding: How to read a table, as in `fit`.

        Example:
            >>> import slopes
            >>> houses = slopes.houses()
            >>> model = slopes.fit("log(price) ~ poly(area, 2) + age * district", houses)
            >>> model.effects(houses)["term"].to_list()
            ['area', 'age', 'district[Meadows]', 'district[Old Town]']
        """
        from slopes.questions.effects import average_effects, effects_of_arrays, lacks
        from slopes.questions.frames import effects_frame

        if isinstance(self.design, ArrayDesign):
            effects = effects_of_arrays(self, data, by, where, level)
        else:
            options = self.options.reading(missing, sheet, decimal, dates, encoding)
            effects = average_effects(self, data, options, by, where, level)
        warn(*lacks(effects))
        return effects_frame(effects, by)

    @refusing_unknown_options
    def diagnostics(
        self,
        data: object,
        y: object = None,
        weights: object = None,
        *,
        where: str | None = None,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> pl.DataFrame:
        """A Polars frame of fitted, residual, leverage and cooks, on the scale of the fit.

        Under a link, fitted is the mean, and residual the target less that. It has a row for each
        that is given, and is null in those that a fit would not use.

        Args:
            data: The rows that were fitted: a table, or X for a model that was fitted to arrays.
            y, weights: Those that go with X.
            where, missing, sheet, decimal, dates, encoding: As in `effects`.

        Example:
            >>> import slopes
            >>> houses = slopes.houses()
            >>> round(slopes.fit("price ~ area", houses).diagnostics(houses)["leverage"].sum(), 9)
            2.0
        """
        from slopes.questions.frames import frame_of
        from slopes.questions.residuals import Observed, diagnostics_of

        options = self.options.reading(missing, sheet, decimal, dates, encoding)
        return frame_of(diagnostics_of(self, Observed(data, y, weights, options, where)))

    @refusing_unknown_options
    def score(
        self,
        data: object,
        y: object = None,
        weights: object = None,
        *,
        where: str | None = None,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
    ) -> float:
        """The root mean squared error of `predict` on these rows, in the target's own units.

        Under a link it is the mean deviance. If the fit was weighted and the table has that column,
        so is the mean.

        Args:
            data: Held-out rows: a table with the target, or X for a model fitted to arrays.
            y, weights: Those that go with X.
            where: A filter on the rows. The fit's own is not applied.
            missing, sheet, decimal, dates, encoding: How to read a table, as in `fit`.

        Example:
            >>> import slopes
            >>> model = slopes.fit("y ~ x", {"x": [1, 2, 3], "y": [3, 5, 7]})
            >>> round(model.score({"x": [1, 3], "y": [5, 5]}), 9)
            2.0
        """
        from slopes.questions.residuals import Observed, score_of

        options = self.options.reading(missing, sheet, decimal, dates, encoding)
        return score_of(self, Observed(data, y, weights, options, "" if where is None else where))

    @property
    def sigma(self) -> float | None:
        """The residuals' standard deviation, on n − k degrees of freedom and the scale of the fit.

        With weights it is that of a row of average weight. A penalised fit has none, nor has one
        with a link.
        """
        from slopes.questions.likelihood import sigma_of

        return sigma_of(self)

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, for comparing fits of one target to the same rows. Less is better.

        It is None for a penalised fit, an exact or separated one, Tweedie loss or a loss of your
        own.
        """
        from slopes.questions.likelihood import aic_of

        return aic_of(self)

    # maketables looks for these.

    @property
    def __maketables_coef_table__(self) -> Any:
        from slopes.report.papers import paper_coefficients

        return paper_coefficients(self)

    def __maketables_stat__(self, key: str) -> float | str | None:
        from slopes.report.papers import paper_statistic

        return paper_statistic(self, key)

    @property
    def __maketables_depvar__(self) -> str:
        from slopes.report.papers import paper_target

        return paper_target(self)

    @property
    def __maketables_var_labels__(self) -> dict[str, str]:
        from slopes.report.papers import paper_labels

        return paper_labels(self)
