"""A model for each group of rows, which is shown, saved and used as one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from slopes.checks import check_range
from slopes.columns import Account, Batch, Field, Labels
from slopes.compute.arrays import Floats, runs_of
from slopes.data.row_spec import gaps
from slopes.errors import counted, listed, quoted
from slopes.formula.baselines import tied_to_baselines
from slopes.formula.design import Coder, Design
from slopes.formula.expression import label
from slopes.options import Options
from slopes.report.text import account_lines, number, shortened, table, wrapped
from slopes.results.fit import FitResult
from slopes.results.prediction import Notes, forecast_table
from slopes.results.predictor import Columns

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

MAX_SHOWN = 200


def against_common_baselines(model: FitResult, common: Mapping[str, tuple[str, ...]]) -> FitResult:
    """A group that lacks a category's baseline has no estimates of what is measured from it."""
    own = model.design
    assert isinstance(own, Design)
    lacking = {s: levels[0] for s, levels in common.items() if own.levels[s][0] != levels[0]}
    tied = tied_to_baselines(own, lacking) if lacking else []
    if not tied:
        return model
    baselines = listed([f"{label(source)}[{level}]" for source, level in lacking.items()])
    warning = (
        f"This group has no row at the baseline {baselines}, so what is measured from it has no "
        "estimate. Its predictions are not affected."
    )
    return replace(model.without_estimates(tied), warnings=(warning, *model.warnings))


@dataclass(frozen=True)
class Figures:
    """The main figures of some groups' fits, a row for each. NaN marks a term that one lacks."""

    groups: list[str]
    terms: list[str]
    rows: Any
    r2: Floats
    coef: Floats
    stderr: Floats

    @classmethod
    def of(cls, models: Mapping[str, FitResult]) -> Figures:
        coefs = [model.coef for model in models.values()]
        terms = list(dict.fromkeys(name for coef in coefs for name in coef))
        coef, stderr = (
            np.array([[values.get(name, np.nan) for name in terms] for values in each])
            for each in (coefs, [model.stderr for model in models.values()])
        )
        rows, r2 = np.array([[model.rows_used, model.r2] for model in models.values()]).T
        return cls(list(models), terms, rows.astype(np.int64), r2, coef, stderr)


@dataclass(frozen=True, repr=False, eq=False)
class GroupResults(Mapping[str, FitResult]):
    """A mapping from each group's name, as text, to its `Model`."""

    by: str
    names: tuple[str, ...]
    skipped: dict[str, str]
    """The groups that could not be fitted, each with the reason."""
    dropped: dict[str, int]
    """How many rows were in no group's data, by reason."""
    account: Account
    _figures: tuple[Figures, ...]
    _make: Callable[[str], FitResult]
    """Most of a model's cost is its intervals and warnings, so each is made on demand."""
    _made: dict[str, FitResult] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        by: str,
        models: dict[str, FitResult],
        skipped: dict[str, str],
        dropped: dict[str, int],
        account: Account,
    ) -> GroupResults:
        levels: dict[str, tuple[str, ...]] = {}
        for model in models.values():
            assert isinstance(model.design, Design)
            levels = model.design.levels_with(levels or model.design.levels)
        shown = {name: against_common_baselines(model, levels) for name, model in models.items()}
        figures = (Figures.of(shown),)
        return cls(by, tuple(models), skipped, dropped, account, figures, models.__getitem__)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: k for k, name in enumerate(self.names)}

    def __getitem__(self, group: object) -> FitResult:
        name = str(group).lower() if isinstance(group, bool | np.bool_) else str(group)
        name = name.removesuffix(".0") if isinstance(group, float) else name
        if name not in self._numbers:
            raise KeyError(group)
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def figures(self) -> Figures:
        terms = list(dict.fromkeys(name for part in self._figures for name in part.terms))
        rows, r2 = np.zeros(len(self), dtype=np.int64), np.zeros(len(self))
        coef, stderr = np.full((2, len(self), len(terms)), np.nan)
        for part in self._figures:
            at = np.array([self._numbers[name] for name in part.groups], dtype=np.intp)
            cells = np.ix_(at, np.array([terms.index(name) for name in part.terms], dtype=np.intp))
            rows[at], r2[at], coef[cells], stderr[cells] = (
                part.rows,
                part.r2,
                part.coef,
                part.stderr,
            )
        return Figures(list(self.names), terms, rows, r2, coef, stderr)

    def table(self) -> pl.DataFrame:
        """A Polars frame with a row for each group: its rows, R², coefficients and their errors."""
        import polars as pl

        figures = self.figures
        columns: list[tuple[str, Any]] = [(self.by, figures.groups), ("rows_used", figures.rows)]
        columns += [("r2", figures.r2), *zip(figures.terms, figures.coef.T, strict=True)]
        columns += [
            (f"stderr({n})", e) for n, e in zip(figures.terms, figures.stderr.T, strict=True)
        ]
        frame: dict[str, Any] = {}
        for name, values in columns:
            frame[name + "'" * (name in frame)] = values
        return pl.DataFrame(frame, nan_to_null=True)

    @property
    def converged(self) -> bool:
        return all(model.converged for model in self._made.values())

    def predict(self, data: Any, **reading: Any) -> Floats:
        """Each row's prediction by its own group's model; NaN, with a warning, if there is none."""
        return self._forecast(data, None, reading)["prediction"]

    def interval(self, data: Any, level: float = 0.9, **reading: Any) -> tuple[Floats, Floats]:
        """As `FitResult.interval`, by each row's own group."""
        columns = self._forecast(data, level, reading)
        return columns["lower"], columns["upper"]

    def _forecast(self, data: Any, level: float | None, reading: dict[str, Any]) -> Columns:
        self.check_level(level)
        options = self.options.reading(**reading)
        return forecast_table(partial(self.forecast_batch, level), self.fields, data, options)

    def check_level(self, level: float | None) -> None:
        if level is not None:
            check_range("The interval's level", level, 0, 1)

    @property
    def options(self) -> Options:
        return self[self.names[0]].options

    @property
    def fields(self) -> list[Field]:
        """The columns of a table that prediction reads."""
        return list(dict.fromkeys([*self[self.names[0]].fields, Field(self.by, "text")]))

    def forecast_batch(self, level: float | None, notes: Notes, batch: Batch) -> Columns:
        labels, by = batch.columns[Field(self.by, "text")], quoted(self.by)
        assert isinstance(labels, Labels)
        codes, empty = Coder(self.names)(labels), gaps(labels)
        if empty is not None:
            notes.add(f"No prediction where {by} has no value", empty, batch.place)
        lost = (codes < 0) & (labels.codes >= 0)
        notes.add(f"No prediction where {by} is a group with no fit", lost, batch.place, labels)

        names = ["prediction"] if level is None else ["prediction", "lower", "upper"]
        columns = {name: np.full(len(batch), np.nan) for name in names}
        for rows in runs_of(codes):
            if codes[rows[0]] >= 0:
                model = self[self.names[codes[rows[0]]]]
                part = Batch({f: c[rows] for f, c in batch.columns.items()}, batch.place[rows])
                wanted = level if model.predictor.calibration else None
                for name, values in model.forecast_batch(wanted, notes, part).items():
                    columns[name][rows] = values
        return columns

    def cells(self, terms: int) -> list[list[str]]:
        """A heading, and a row for each of the first groups, with the first so many terms."""
        figures = self.figures
        rows = [[self.by, "rows", "R²", *figures.terms[:terms]]]
        for k, name in enumerate(self.names[:MAX_SHOWN]):
            pairs = zip(figures.coef[k, :terms], figures.stderr[k, :terms], strict=True)
            cells = [number(c) + (f" ± {number(e, 2)}" if e == e else "") for c, e in pairs]
            rows.append([name, f"{figures.rows[k]:,}", f"{figures.r2[k]:.3f}", *cells])
        return rows

    @property
    def skipped_by_reason(self) -> dict[str, list[str]]:
        reasons: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            reasons.setdefault(reason, []).append(name)
        return reasons

    @property
    def note_on_blanks(self) -> str:
        if not np.isnan(self.figures.coef).any():
            return ""
        return "A blank is a term that a group's rows do not identify, or whose baseline they lack."

    def summary(self) -> str:
        """A line for each group, and the groups that were skipped."""
        figures, shown = self.figures, 4
        rows = [[shortened(cell, 24) for cell in row] for row in self.cells(shown)]
        lines = account_lines(int(figures.rows.sum()), self.dropped, self.account)
        lines += ["", *table(rows), ""]
        whole = len(self) <= MAX_SHOWN and len(figures.terms) <= shown
        more = "" if whole else " This is part of the table: see --json, or .table()."
        lines.append(f"{counted(len(self), 'group')} fitted. ± is one standard error.{more}")
        lines += wrapped(self.note_on_blanks)
        for reason, names in list(self.skipped_by_reason.items())[:10]:
            lines += wrapped(
                f"Skipped {counted(len(names), 'group')} ({reason}): {listed(names, 40)}."
            )
        return "\n".join(lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all the models as one JSON file, for `slopes.load`."""
        from slopes.results.file.store import save

        save(self, path)

    def plot(self) -> Figure:
        """Each group's coefficients with their intervals."""
        from slopes.report import groups_figure

        return groups_figure(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page about the groups."""
        from slopes.report import groups_page

        groups_page(self, path)

    def __repr__(self) -> str:
        return self.summary()
