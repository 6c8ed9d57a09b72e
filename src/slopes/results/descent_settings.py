"""What a textbook descent is asked for, checked once at the edge."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf
from numbers import Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from slopes.checks import check_choice, check_flag, check_range
from slopes.descent.rules import Update
from slopes.descent.schedule import Schedule, ScheduleName
from slopes.errors import InputError, counted
from slopes.losses.custom import takes
from slopes.solvers.textbook import BATCH_SIZE, METHODS, Method

CostName: TypeAlias = Literal["half-mse", "mse"]
ScaleName: TypeAlias = Literal["both", "inputs"]
AnyMethod: TypeAlias = Method | Update

DEFAULT_STEPS, MAX_STEPS = 10_000, 10_000_000
MAX_RUNGS = 32
MOMENTUM = 0.9


def has_rate(method: AnyMethod) -> bool:
    return isinstance(method, str) and method != "cg"


def name_of(method: AnyMethod) -> str:
    if isinstance(method, str):
        return method
    name = getattr(method, "__name__", type(method).__name__)
    return f"your {name if name.isidentifier() else 'rule'}"


@dataclass(frozen=True)
class DescentSettings:
    """`slopes.descend` says what each means. Make one by `of`."""

    rate: float | None = None
    steps: int | None = None
    start: float | tuple[float, ...] = 0.0
    raw: bool = False
    scale: ScaleName = "both"
    cost: CostName = "half-mse"
    stop_below: float | None = None
    methods: tuple[AnyMethod, ...] = ("gd",)
    """The first is the run's own. Several make a race."""
    momentum: float | None = None
    schedule: ScheduleName | Schedule = "constant"
    half_life: float | None = None
    ladder: bool | tuple[float, ...] = False
    batch_size: int = BATCH_SIZE
    epochs: int | None = None
    seed: int = 0
    every: int = 500

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> DescentSettings:
        """From the keywords of `descend`. Those that are not about the descent are passed over."""
        own = {k: v for k, v in given.items() if k in cls.__dataclass_fields__ and v is not None}
        for name in own.keys() & {"start", "ladder"}:
            if _is_several(own[name]):
                own[name] = _numbers(name, own[name])
        method = given.get("method", ())
        methods = tuple(method) if _is_several(method) else (method,)
        settings = cls(**own, methods=methods or ("gd",))
        settings._check_each()
        settings._check_together()
        return settings

    def _check_each(self) -> None:
        for method in self.methods:
            if not callable(method):
                check_choice("method", method, METHODS)
            elif isinstance(method, type) or not takes(method, 2):
                raise InputError(
                    "A rule of your own is a function of (w, gradient) that returns the next w."
                )
        if not callable(self.schedule):
            check_choice("schedule", self.schedule, get_args(ScheduleName))
        elif not takes(self.schedule, 1):
            raise InputError("A schedule of your own is a function of the step alone.")
        check_flag("raw", self.raw)
        check_choice("scale", self.scale, get_args(ScaleName))
        check_choice("cost", self.cost, get_args(CostName))
        for value in self.start if isinstance(self.start, tuple) else [self.start]:
            check_range("start", value, -1e100, 1e100, closed=True)
        if not isinstance(self.ladder, tuple):
            check_flag("ladder, unless it is a list of rates,", self.ladder)
        elif len(self.ladder) > MAX_RUNGS:
            raise InputError(f"A ladder has at most {MAX_RUNGS} rates.")
        for rate in self.ladder if isinstance(self.ladder, tuple) else ():
            check_range("A rate of the ladder", rate, 0, 1e30)
        for name, (low, high, closed) in _RANGES.items():
            if (value := getattr(self, name)) is not None:
                check_range(name, value, low, high, closed)
        if self.momentum == 1:
            raise InputError("momentum must be under 1, or the steps never die down.")

    def _check_together(self) -> None:
        if self.raw and self.scale != "both":
            raise InputError("raw scales nothing, so leave out either raw or scale.")
        if self.steps is not None and self.epochs is not None:
            raise InputError("Give steps or epochs, not both.")
        if self.momentum is not None and "momentum" not in self.methods:
            raise InputError('momentum needs method "momentum".')
        if self.half_life is not None and (callable(self.schedule) or self.schedule == "constant"):
            raise InputError('half_life needs schedule "inverse" or "exponential".')
        first = name_of(self.methods[0])
        if self.ladder and not has_rate(self.methods[0]):
            raise InputError(f"{first} has no rate, so it has no ladder of rates.")
        if self.schedule != "constant" and not any(map(has_rate, self.methods)):
            raise InputError(f"{first} has no rate for a schedule to change.")
        if self.rate is not None and all(map(callable, self.methods)):
            raise InputError("A rule of your own holds its own rate. Leave rate out.")

    @property
    def method(self) -> AnyMethod:
        return self.methods[0]

    @property
    def exact(self) -> bool:
        """Whether the number of steps was given."""
        return self.steps is not None or self.epochs is not None

    @property
    def has_own_steps(self) -> bool:
        """Whether the rule or schedule is a student's, and so is not called past the end."""
        return callable(self.method) or callable(self.schedule)

    def steps_in_epoch(self, rows: int) -> int:
        return ceil(rows / int(self.batch_size)) if self.method == "sgd" else 1

    def most_steps(self, rows: int) -> int:
        if self.epochs is None:
            return DEFAULT_STEPS if self.steps is None else int(self.steps)
        steps = round(self.epochs * self.steps_in_epoch(rows))
        if steps > MAX_STEPS:
            raise InputError(
                f"{counted(self.epochs, 'epoch')} would be {steps:,} steps, and {MAX_STEPS:,} is "
                "the most. Use fewer epochs or larger batches."
            )
        return steps


_RANGES: dict[str, tuple[float, float, bool]] = {
    "rate": (0, 1e30, False),
    "steps": (0, MAX_STEPS, True),
    "epochs": (0, MAX_STEPS, True),
    "stop_below": (-inf, inf, False),
    "momentum": (0, 1, True),
    "half_life": (0, inf, False),
    "batch_size": (1, inf, True),
    "every": (1, inf, True),
    "seed": (0, inf, True),
}
"""The least and the most of each number, and whether it may be either."""


def _is_several(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) and not isinstance(value, str)


def _numbers(name: str, values: Sequence[Any]) -> tuple[Any, ...]:
    """As floats, so that they print as they would be typed. What is no number is refused later."""
    if isinstance(values, Mapping):
        raise InputError(f"{name} takes a list of numbers. For a dict, give list(d.values()).")
    flat = values.ravel() if isinstance(values, np.ndarray) else values
    return tuple(float(value) if isinstance(value, Real) else value for value in flat)
