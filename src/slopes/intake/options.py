"""The options of a fit, checked once at the edge."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields, replace
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from slopes.columns import Convention
from slopes.errors import InputError, near_match, quoted
from slopes.objectives.losses import Huber, Loss, Quantile, Squared
from slopes.solvers.textbook import METHODS

READING = ("missing", "sheet", "decimal", "dates", "encoding")
ROW_CHOICE = (*READING, "where", "weights", "scheduler", "device")


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        words = [choice for choice in choices if choice]
        raise InputError(
            f"{name} cannot be {quoted(value)}.{near_match(str(value), words)} "
            f"The choices are {', '.join(words)}."
        )


def check_flag(name: str, value: object) -> None:
    """Refuse what is not true or false. The text "False", for one, would count as true."""
    if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_range(name: str, value: Any, low: float, high: float = inf, closed: bool = False) -> None:
    """Refuse what is not a number between `low` and `high`, which count only if `closed`."""
    number = isinstance(value, Real) and isfinite(value)
    if not (number and (low <= value <= high if closed else low < value < high)):
        limits = f"from {low:,} to {high:,}" if closed else f"between {low:,} and {high:,}"
        if high == inf:
            limits = "" if low == -inf else f"of at least {low:,}" if closed else f"above {low:,}"
        raise InputError(f"{name} must be a number {limits}".rstrip() + f", not {value!r}.")


@dataclass(frozen=True)
class Options:
    """`slopes.fit` says what each means."""

    where: str | None = None
    weights: str | None = None
    missing: tuple[str, ...] = ()
    loss: str = "squared"
    quantile: float | None = None
    penalty: str | None = None
    strength: float | None = None
    l1_ratio: float | None = None
    errors: str = "robust"
    cluster: str | None = None
    method: str = "auto"
    device: str | None = None
    scheduler: str | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    conventions: dict[str, Convention] = field(default_factory=dict)
    """By column, what reading a model's own table settled. No caller gives this."""

    @classmethod
    def parse(cls, given: dict[str, Any], allowed: Iterable[str] | None = None) -> Self:
        public = (each.name for each in fields(cls) if each.name != "conventions")
        allowed = list(public if allowed is None else allowed)
        for name in given.keys() - set(allowed):
            raise InputError(f"There is no option {quoted(name)} here.{near_match(name, allowed)}")
        markers = given.get("missing")
        markers = (
            () if markers is None else [markers] if isinstance(markers, str | Real) else markers
        )
        return replace(cls(**given), missing=tuple(map(str, markers)))

    def __post_init__(self) -> None:
        check_choice("loss", self.loss, ("squared", "huber", "quantile"))
        check_choice("penalty", self.penalty, (None, "ridge", "lasso", "elasticnet"))
        check_choice("errors", self.errors, ("robust", "classical", "hc1"))
        check_choice("method", self.method, ("auto", *METHODS))
        check_choice("device", self.device, (None, "cpu", "cuda"))
        for name in "where", "weights", "cluster":
            if not isinstance(getattr(self, name), str | None):
                what = "a filter" if name == "where" else "a column's name"
                raise InputError(f"{name} must be {what}, as text.")
        if self.quantile is not None:
            check_range("quantile", self.quantile, 0, 1)
        if self.strength is not None:
            check_range("strength", self.strength, 0, closed=True)
        if self.l1_ratio is not None:
            check_range("l1_ratio", self.l1_ratio, 0, 1, closed=True)

        textbook = self.loss == "squared" and self.penalty in (None, "ridge")
        for fault, message in (
            (
                self.quantile is not None and self.loss != "quantile",
                'quantile needs loss "quantile".',
            ),
            (self.strength is not None and not self.penalty, "strength needs a penalty."),
            (
                self.l1_ratio is not None and self.penalty != "elasticnet",
                "l1_ratio needs elasticnet.",
            ),
            (self.cluster and self.errors != "robust", "Give cluster or errors, not both."),
            (self.cluster and self.penalty, "A penalised fit has no standard errors to cluster."),
            (self.method != "auto" and not textbook, "A method needs squared loss, and no lasso."),
        ):
            if fault:
                raise InputError(message)

    @property
    def objective(self) -> Loss:
        if self.loss == "quantile":
            return Quantile(float(self.quantile or 0.5))
        return Huber() if self.loss == "huber" else Squared()

    @property
    def lasso_share(self) -> float:
        if self.penalty == "elasticnet":
            return 0.5 if self.l1_ratio is None else self.l1_ratio
        return float(self.penalty == "lasso")

    @property
    def lasting(self) -> Self:
        """Without those that belong to one file or one machine: what a model keeps."""
        return replace(
            self, device=None, scheduler=None, sheet=None, decimal=None, dates=None, encoding=None
        )

    def reading(self, given: dict[str, Any], allowed: Iterable[str] = READING) -> Self:
        """These options, for reading another table in the way `given`."""
        new = self.parse(given, allowed)
        changes = {name: getattr(new, name) for name in given}
        changes["missing"] = tuple(dict.fromkeys(self.missing + new.missing))
        return replace(self, **changes)
