"""The result of a textbook descent: the cost, its true minimum, and every step on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from slopes.columns import Account
from slopes.compute.arrays import Floats
from slopes.data.matrices import AnyDesign
from slopes.data.plot_sample import PlotSample
from slopes.descent.loop import Status
from slopes.descent.point import vector_of
from slopes.descent.recording import History
from slopes.descent.verdict import Spectrum, Verdict
from slopes.errors import InputError, listed
from slopes.inference.null_space import NullSpace
from slopes.losses.taught import TaughtLoss
from slopes.objectives.textbook import RowLoss, TextbookCost
from slopes.options import Options
from slopes.results.descent_settings import DescentSettings, name_of
from slopes.results.fit import BareLine
from slopes.results.predictor import Predictor
from slopes.solvers.textbook import Textbook


@dataclass(frozen=True)
class ArraySample:
    """An even sample of the rows of X and y, for pictures."""

    X: Floats
    y: Floats


@dataclass(frozen=True)
class DescentSetup:
    """A cost and its true minimum. Any rule can be run on it, at any rate."""

    design: AnyDesign
    options: Options
    book: Textbook
    taught: TaughtLoss
    cost: TextbookCost
    strength: float | None
    """The penalty's, as given or as cross-validated."""
    count: int
    """Of the rows."""
    weight: float | None
    """Their total, if they have weights."""
    rows: RowLoss | None
    """Kept only where steps read them. Of very many, mini-batches get only a sample."""
    hessian: Floats
    """Of the cost. Where it is not quadratic, an average about the minimum."""
    spectrum: Spectrum
    best: Floats
    """The parameters at the true minimum."""
    best_original: dict[str, float]
    """The same line in the user's units."""
    certain: bool
    """Whether that was shown to be the minimum."""
    separated: bool
    """Whether the cost falls for ever. `best` is then only far along the way."""
    null: NullSpace | None
    plot_sample: PlotSample | ArraySample
    dropped: dict[str, int]
    account: Account

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the parameters."""
        return ("Intercept", *self.design.names) if self.design.intercept else self.design.names

    @property
    def quadratic(self) -> bool:
        return self.options.loss.quadratic and self.cost.penalty.smooth

    def parameters_of(self, w: Any, called: str = "w") -> Floats:
        """A caller's parameters: numbers in the order of the names, or a dict by name."""
        if isinstance(w, Mapping):
            if set(w) != set(self.names):
                raise InputError(f"{called} must have the keys {listed(self.names)}.")
            w = [w[name] for name in self.names]
        return vector_of(w, len(self.names), called)


@dataclass(frozen=True, repr=False)
class DescentResult:
    """One run, with those that were run beside it."""

    setup: DescentSetup
    settings: DescentSettings
    """Those that give this very run."""
    constants: dict[str, float]
    """Every number in the rule and the loss, by name."""
    verdict: Verdict
    status: Status
    converged_at: int | None
    """The step from which the cost stays at the minimum, if it does."""
    more_steps: int | None
    """About how many more steps would reach the minimum, if that can be told."""
    stable_rate: float | None
    """The largest rate at which this rule does not diverge, where there is a formula for it."""
    trace: History
    original: dict[str, float]
    """The final line, in the user's units."""
    ladder: tuple[DescentResult, ...] = ()
    race: tuple[DescentResult, ...] = ()

    @property
    def method(self) -> str:
        return name_of(self.settings.method)

    @property
    def rate(self) -> float | None:
        """None for conjugate gradient and a rule of your own, which are given none."""
        return self.constants.get("rate")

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

    @property
    def scaling(self) -> dict[str, tuple[float, float]]:
        """What was subtracted from each term and the target, and what it was then divided by."""
        design, book = self.setup.design, self.setup.book
        shifts = design.conversion.get(0, {})  # Of columns too large to hold as they came.
        centres = (float(c - shifts.get(j + 1, 0)) for j, c in enumerate(book.centre.tolist()))
        pairs = zip(centres, book.scale.tolist(), strict=True)
        return dict(zip((*design.names, design.target), pairs, strict=True))

    @property
    def line(self) -> BareLine:
        """Where it ended, for predicting."""
        setup = self.setup
        row_space = setup.null.row_space() if setup.null else None
        line = setup.book.line(self.trace.parameters[-1])
        predictor = Predictor(line, row_space=row_space, family=setup.options.loss.family)
        return BareLine(setup.design, predictor)


@dataclass(frozen=True, repr=False)
class DescentsResult:
    """Several formulas, descended alike on the same rows."""

    descents: tuple[DescentResult, ...]
