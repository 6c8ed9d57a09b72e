"""The options of a fit, checked once at the edge."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Literal, Self, TypeAlias, get_args

from slopes.checks import check_choice, check_range
from slopes.columns import Convention
from slopes.errors import InputError
from slopes.losses.protocol import Loss
from slopes.losses.squared import Squared
from slopes.solvers.textbook import METHODS, Method

PenaltyName: TypeAlias = Literal["ridge", "lasso", "elasticnet"]
ErrorsName: TypeAlias = Literal["robust", "hc3", "hc1", "classical", "newey-west"]
MethodName: TypeAlias = Literal["auto", Method]
Device: TypeAlias = Literal["cpu", "cuda"]
DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
Markers: TypeAlias = "str | float | Iterable[str | float] | None"
ClusterNames: TypeAlias = "str | Sequence[str] | None"

_PENALTIES = None, *get_args(PenaltyName)
_ERRORS = get_args(ErrorsName)
_DEVICES = None, *get_args(Device)


def markers_of(missing: Markers) -> tuple[str, ...]:
    """The cells to take as missing, from one or several."""
    if missing is None:
        return ()
    if isinstance(missing, str | Real) or not isinstance(missing, Iterable):
        return (str(missing),)
    return tuple(map(str, missing))


def cluster_of(names: ClusterNames) -> str | tuple[str, ...] | None:
    """One column's name, or a tuple of several."""
    if isinstance(names, str) or not isinstance(names, Sequence):
        return names
    return names[0] if len(names) == 1 else tuple(names) or None


@dataclass(frozen=True)
class Options:
    """`slopes.fit` says what each means."""

    where: str | None = None
    weights: str | None = None
    missing: tuple[str, ...] = ()
    loss: Loss = field(default_factory=Squared)
    penalty: PenaltyName | None = None
    strength: float | None = None
    l1_ratio: float | None = None
    errors: ErrorsName = "robust"
    cluster: str | tuple[str, ...] | None = None
    time: str | None = None
    lags: int | None = None
    method: MethodName = "auto"
    device: Device | None = None
    scheduler: str | None = None
    sheet: str | int | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    conventions: dict[str, Convention] = field(default_factory=dict)
    """By column, what reading a model's own table settled. No caller gives this."""
    only_job: bool = False
    """Whether the process ends with this job, as a command's does. See `compute.policy`."""

    def __post_init__(self) -> None:
        check_choice("penalty", self.penalty, _PENALTIES)
        check_choice("errors", self.errors, _ERRORS)
        check_choice("method", self.method, ("auto", *METHODS))
        check_choice("device", self.device, _DEVICES)
        if len(self.clusters) > 2 or not all(isinstance(name, str) for name in self.clusters):
            raise InputError("cluster must be a column's name, as text, or a list of two.")
        if self.lags is not None and not (isinstance(self.lags, Integral) and self.lags >= 0):
            raise InputError(f"lags must be a whole number of at least 0, not {self.lags!r}.")
        for name in "where", "weights", "time":
            if not isinstance(getattr(self, name), str | None):
                what = "a filter" if name == "where" else "a column's name"
                raise InputError(f"{name} must be {what}, as text.")
        if self.strength is not None:
            check_range("strength", self.strength, 0, closed=True)
        if self.l1_ratio is not None:
            check_range("l1_ratio", self.l1_ratio, 0, 1, closed=True)
        self._check_together()

    def _check_together(self) -> None:
        if self.strength is not None and not self.penalty:
            raise InputError("strength needs a penalty.")
        if self.l1_ratio is not None and self.penalty != "elasticnet":
            raise InputError("l1_ratio needs elasticnet.")
        if self.cluster and self.errors not in ("robust", "hc1"):
            raise InputError(
                f"{self.errors} errors cannot be clustered. Leave errors out for the jackknife, "
                "or give hc1 for CR1."
            )
        if len(self.clusters) == 2 and self.time is not None:
            raise InputError("Give two columns to cluster by, or one and a time; not all three.")
        if self.errors == "newey-west" and self.time is None:
            raise InputError("newey-west errors need time: the column that puts the rows in order.")
        if self.lags is not None and self.errors != "newey-west":
            raise InputError("lags needs newey-west errors.")
        if self.method != "auto" and not (self.loss.quadratic and self.penalty in (None, "ridge")):
            raise InputError(
                f"The method {self.method} needs squared loss, and no lasso. Leave the method out."
            )

    @property
    def clusters(self) -> tuple[str, ...]:
        """The columns to cluster by: none, one or two."""
        if self.cluster is None:
            return ()
        return self.cluster if isinstance(self.cluster, tuple) else (self.cluster,)

    @property
    def for_independent_rows(self) -> Self:
        """These options, for a job that reads no clusters and no time."""
        errors = "robust" if self.errors == "newey-west" else self.errors
        return replace(self, cluster=None, time=None, lags=None, errors=errors)

    @property
    def lasso_share(self) -> float:
        if self.penalty == "elasticnet":
            return 0.5 if self.l1_ratio is None else self.l1_ratio
        return 1.0 if self.penalty == "lasso" else 0.0

    @property
    def against_effects(self) -> str:
        """What keeps fixed effects from being absorbed, if anything does."""
        if not (self.loss.quadratic or self.loss.family):
            return f"under {self.loss.name} loss"
        if self.penalty or self.device == "cuda":
            return "under a penalty" if self.penalty else "on a GPU"
        return "" if self.method == "auto" else f'by the method "{self.method}"'

    @property
    def cross_validated(self) -> bool:
        """Whether the penalty's strength is left to be chosen."""
        return self.penalty is not None and self.strength is None

    @property
    def lasting(self) -> Self:
        """Without those that belong to one file or one machine: what a model keeps."""
        own = self.sheet, self.decimal, self.dates, self.encoding, self.scheduler, self.device
        return self.reading() if self.only_job or own.count(None) < len(own) else self

    def reading(
        self,
        missing: Markers = None,
        sheet: str | int | None = None,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
        scheduler: str | None = None,
        device: Device | None = None,
        only_job: bool = False,
    ) -> Self:
        """These options, for reading another table in the way given."""
        return replace(
            self,
            missing=tuple(dict.fromkeys(self.missing + markers_of(missing))),
            sheet=sheet,
            decimal=decimal,
            dates=dates,
            encoding=encoding,
            scheduler=scheduler,
            device=device,
            only_job=only_job,
        )
