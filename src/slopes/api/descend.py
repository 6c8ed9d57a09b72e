"""`descend` and `descend_arrays`: gradient descent as it is taught."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, overload

from slopes.api.descent import Descent, Descents
from slopes.api.keywords import refusing_unknown_options
from slopes.compute.arrays import Floats
from slopes.descent.schedule import Schedule, ScheduleName
from slopes.fitting.descend import descend_matrix, descend_table
from slopes.losses.custom import DifferentiableLoss
from slopes.losses.names import LossName
from slopes.losses.taught import loss_to_descend
from slopes.options import DateOrder, DecimalMark, Device, Markers, Options, PenaltyName, markers_of
from slopes.results.descent import DescentsResult
from slopes.results.descent_settings import AnyMethod, CostName, DescentSettings, ScaleName
from slopes.solvers.textbook import BATCH_SIZE


@overload
def descend(
    formula: str,
    data: object,
    rate: float | None = None,
    steps: int | None = None,
    start: float | Sequence[float] | Floats = 0.0,
    *,
    raw: bool = False,
    scale: ScaleName = "both",
    cost: CostName = "half-mse",
    loss: LossName | DifferentiableLoss = "squared",
    quantile: float | None = None,
    power: float | None = None,
    penalty: PenaltyName | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    method: AnyMethod | Sequence[AnyMethod] = "gd",
    momentum: float | None = None,
    schedule: ScheduleName | Schedule = "constant",
    half_life: float | None = None,
    batch_size: int = BATCH_SIZE,
    epochs: int | None = None,
    seed: int = 0,
    stop_below: float | None = None,
    ladder: bool | Sequence[float] | Floats = False,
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
) -> Descent: ...
@overload
def descend(
    formula: list[str] | tuple[str, ...],
    data: object,
    rate: float | None = None,
    steps: int | None = None,
    start: float | Sequence[float] | Floats = 0.0,
    *,
    raw: bool = False,
    scale: ScaleName = "both",
    cost: CostName = "half-mse",
    loss: LossName | DifferentiableLoss = "squared",
    quantile: float | None = None,
    power: float | None = None,
    penalty: PenaltyName | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    method: AnyMethod | Sequence[AnyMethod] = "gd",
    momentum: float | None = None,
    schedule: ScheduleName | Schedule = "constant",
    half_life: float | None = None,
    batch_size: int = BATCH_SIZE,
    epochs: int | None = None,
    seed: int = 0,
    stop_below: float | None = None,
    ladder: bool | Sequence[float] | Floats = False,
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
) -> Descents: ...
@refusing_unknown_options
def descend(
    formula: str | Sequence[str],
    data: object,
    rate: float | None = None,
    steps: int | None = None,
    start: float | Sequence[float] | Floats = 0.0,
    *,
    raw: bool = False,
    scale: ScaleName = "both",
    cost: CostName = "half-mse",
    loss: LossName | DifferentiableLoss = "squared",
    quantile: float | None = None,
    power: float | None = None,
    penalty: PenaltyName | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    method: AnyMethod | Sequence[AnyMethod] = "gd",
    momentum: float | None = None,
    schedule: ScheduleName | Schedule = "constant",
    half_life: float | None = None,
    batch_size: int = BATCH_SIZE,
    epochs: int | None = None,
    seed: int = 0,
    stop_below: float | None = None,
    ladder: bool | Sequence[float] | Floats = False,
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
) -> Descent | Descents:
    """Run gradient descent as it is taught, and keep every step.

    The cost is J = (1/2m) Σ residual² over the m rows, with the terms and the target z-scored. Each
    step of "gd" updates the bias and all the weights at once, by w = w − rate × gradient.

    Args:
        formula: As in `fit`. A list of them gives `Descents`, each descended alike.
        data: As in `fit`.
        rate: The learning rate. With none, a good one is chosen from the curvature, and printed.
        steps: Exactly so many, unless the numbers would overflow. With none, it goes on until it
            comes to rest or blows up, for at most 10,000.
        start: The first value of every parameter, or one for each in the order of `coef`.
        raw: Leave the terms and the target as they are, not z-scored.
        scale: "inputs" z-scores the terms and leaves the target, as most courses do.
        cost: "half-mse" is J. "mse" is twice that, and so is its gradient.
        loss: As in `fit`. One of your own needs only `value` and `gradient`.
        quantile, power, penalty, strength, l1_ratio: As in `fit`, whose line is then the true
            minimum.
        method: "gd", "momentum", "cg", "adam" or "sgd"; or your own function from (w, gradient)
            to the next w. Several give a `.race`.
        momentum: The share of the last step that "momentum" keeps. 0.9 if not given.
        schedule: How the rate changes: "constant", "inverse" or "exponential". Or your own function
            of the number of steps taken, which multiplies `rate` or, with none, is the rate.
        half_life: The steps after which a named schedule has halved the rate.
        batch_size: The rows in each step of "sgd".
        epochs: Passes over the rows, in place of `steps`. Only "sgd" takes several steps in one.
        seed: Shuffles the rows for "sgd".
        stop_below: Stop once the cost is under this.
        ladder: Also run these rates, as `.ladder`. True is eight, either side of the stable limit.
        every: The summary shows the cost and the gradient after every so many steps.
        where, weights, missing, sheet, decimal, dates, encoding, scheduler, device: As in `fit`.

    Raises:
        InputError: The data, formula or an option cannot be used. To diverge is not an error.

    Example:
        >>> import slopes
        >>> print(slopes.descend("price ~ area", slopes.houses(), rate=0.001, steps=100).verdict)
        too slow
    """
    given = locals()
    settings = DescentSettings.of(given)
    options = _options(given | {"missing": markers_of(missing)})
    result = descend_table(formula, data, settings, options)
    if isinstance(result, DescentsResult):
        return Descents.from_record(result)
    return Descent.from_record(result)


@refusing_unknown_options
def descend_arrays(
    X: object,
    y: object,
    rate: float | None = None,
    steps: int | None = None,
    start: float | Sequence[float] | Floats = 0.0,
    *,
    raw: bool = False,
    scale: ScaleName = "both",
    cost: CostName = "half-mse",
    loss: LossName | DifferentiableLoss = "squared",
    quantile: float | None = None,
    power: float | None = None,
    penalty: PenaltyName | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    method: AnyMethod | Sequence[AnyMethod] = "gd",
    momentum: float | None = None,
    schedule: ScheduleName | Schedule = "constant",
    half_life: float | None = None,
    batch_size: int = BATCH_SIZE,
    epochs: int | None = None,
    seed: int = 0,
    stop_below: float | None = None,
    ladder: bool | Sequence[float] | Floats = False,
    every: int = 500,
    weights: object = None,
    intercept: bool = True,
    device: Device | None = None,
) -> Descent:
    """Run gradient descent as it is taught, on arrays.

    Args:
        X, y, weights, intercept, device: As in `fit_arrays`. X needs no column of ones.
        rate, steps, start, raw, scale, cost, loss, quantile, power, penalty, strength, l1_ratio,
            method, momentum, schedule, half_life, batch_size, epochs, seed, stop_below, ladder,
            every: As in `descend`.

    Raises:
        InputError: The arrays or an option cannot be used. To diverge is not an error.

    Example:
        >>> import slopes
        >>> descent = slopes.descend_arrays([1, 2, 3], [3, 5, 7], rate=0.1, steps=2000, raw=True)
        >>> {name: round(value, 6) for name, value in descent.coef.items()}
        {'Intercept': 1.0, 'x1': 2.0}
    """
    given = locals()
    settings, options = DescentSettings.of(given), _options(given | {"weights": None})
    return Descent.from_record(descend_matrix(X, y, weights, intercept, settings, options))


def _options(given: Mapping[str, Any]) -> Options:
    """Those that a descent shares with a fit. Its `method` is not a fit's."""
    names = (given.keys() & Options.__dataclass_fields__.keys()) - {"method", "loss"}
    loss = loss_to_descend(given["loss"], given["quantile"], given["power"])
    return Options(loss=loss, **{name: given[name] for name in names})
