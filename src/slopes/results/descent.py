"""The result of a textbook descent: what was asked for, the cost, and every step on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Literal, TypeAlias, get_args

from slopes.checks import check_choice, check_flag, check_range
from slopes.columns import Account
from slopes.compute.arrays import Floats, Indices
from slopes.data.plot_sample import PlotSample
from slopes.descent.loop import Status
from slopes.descent.verdict import Spectrum, Verdict
from slopes.errors import InputError
from slopes.formula.design import Design
from slopes.solvers.textbook import METHODS, Method, Textbook

CostName: TypeAlias = Literal["half-mse", "mse"]

MAX_STEPS = 10_000_000


def methods_of(method: Method | Iterable[Method]) -> tuple[Method, ...]:
    """The rules to run, from one or several."""
    return (method,) if isinstance(method, str) else tuple(method) or ("gd",)


@dataclass(frozen=True)
class DescentSettings:
    """How to descend, checked once at the edge. `slopes.descend` says what each means."""

    rate: float | None = None
    steps: int = 10_000
    start: float = 0.0
    raw: bool = False
    cost: CostName = "half-mse"
    stop_below: float | None = None
    methods: tuple[Method, ...] = ("gd",)
    """The first is the run's own. Several make a race."""
    ladder: bool = False
    batch_size: int = 32
    seed: int = 0
    every: int = 500

    def __post_init__(self) -> None:
        for method in self.methods:
            check_choice("method", method, METHODS)
        check_flag("raw", self.raw)
        if isinstance(self.ladder, str):
            check_flag("ladder", self.ladder)
        check_choice("cost", self.cost, get_args(CostName))
        check_range("steps", self.steps, 0, MAX_STEPS, closed=True)
        check_range("start", self.start, -1e100, 1e100, closed=True)
        check_range("batch_size", self.batch_size, 1, closed=True)
        check_range("every", self.every, 1, closed=True)
        check_range("seed", self.seed, 0, closed=True)
        if self.rate is not None:
            check_range("rate", self.rate, 0, 1e30)
        if self.stop_below is not None:
            check_range("stop_below", self.stop_below, -inf)
        if self.ladder and self.methods[0] == "cg":
            raise InputError("cg has no rate, so it has no ladder of rates.")


@dataclass(frozen=True)
class History:
    """The run as arrays, a row for each step kept. A long run keeps about 10,000 of them."""

    step: Indices
    cost: Floats
    parameters: Floats
    gradient_norm: Floats


@dataclass(frozen=True)
class DescentSetup:
    """A cost and its true minimum. Any rule can be run on it, at any rate."""

    settings: DescentSettings
    book: Textbook
    design: Design
    spectrum: Spectrum
    best: Floats
    """The parameters at the true minimum."""
    best_original: dict[str, float]
    """The same line in the user's units."""
    overlapping: tuple[int, ...]
    """The columns that can be computed from one another."""
    plot_sample: PlotSample
    dropped: dict[str, int]
    account: Account

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the parameters."""
        return tuple(self.best_original)


@dataclass(frozen=True, repr=False)
class DescentResult:
    """One run, with those that were run beside it."""

    setup: DescentSetup
    method: Method
    rate: float | None
    """None for conjugate gradient, which finds the length of each step."""
    verdict: Verdict
    status: Status
    more_steps: int | None
    """About how many more steps would reach the minimum, if any number would."""
    stable_rate: float | None
    """The largest rate at which this rule does not diverge."""
    trace: History
    original: dict[str, float]
    """The final line, in the user's units."""
    ladder: tuple[DescentResult, ...] = ()
    race: tuple[DescentResult, ...] = ()

    @property
    def steps(self) -> int:
        """How many were taken."""
        return int(self.trace.step[-1])

    @property
    def cost(self) -> float:
        """After the last step."""
        return float(self.trace.cost[-1])

    @property
    def minimum(self) -> float:
        """The lowest cost possible."""
        return self.setup.spectrum.minimum

    @property
    def coef(self) -> dict[str, float]:
        """The final parameters, in the units descended in."""
        return dict(zip(self.setup.names, self.trace.parameters[-1].tolist(), strict=True))
