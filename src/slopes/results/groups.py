"""The result of fitting each group of rows on its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Account
from slopes.compute.arrays import Floats
from slopes.errors import listed
from slopes.formula.baselines import tied_to_baselines
from slopes.formula.design import Design
from slopes.formula.expression import label
from slopes.options import Options
from slopes.results.fit import FitResult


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
    rows: NDArray[np.int64]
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
    """A mapping from each group's name, as text, to its fit."""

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

    def name_of(self, group: object) -> str:
        """The name of a group that is given by its value, such as "3" for 3.0."""
        name = str(group)
        if isinstance(group, bool | np.bool_):
            name = name.lower()
        elif isinstance(group, float):
            name = name.removesuffix(".0")
        if name not in self._numbers:
            raise KeyError(group)
        return name

    def __getitem__(self, group: object) -> FitResult:
        name = self.name_of(group)
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def figures(self) -> Figures:
        """Those of every group, without making any fit that is not made yet."""
        terms = list(dict.fromkeys(name for part in self._figures for name in part.terms))
        rows, r2 = np.zeros(len(self), dtype=np.int64), np.zeros(len(self))
        coef, stderr = np.full((2, len(self), len(terms)), np.nan)
        for part in self._figures:
            at = np.array([self._numbers[name] for name in part.groups], dtype=np.intp)
            cells = np.ix_(at, np.array([terms.index(name) for name in part.terms], dtype=np.intp))
            rows[at], r2[at] = part.rows, part.r2
            coef[cells], stderr[cells] = part.coef, part.stderr
        return Figures(list(self.names), terms, rows, r2, coef, stderr)

    @property
    def first(self) -> FitResult:
        """One fit, to stand for all in what they share: the formula and the options."""
        return self[self.names[0]]

    @property
    def options(self) -> Options:
        return self.first.options

    @property
    def converged(self) -> bool:
        """Whether every fit did. Those that are made on demand are known to have."""
        return all(model.converged for model in self._made.values())
