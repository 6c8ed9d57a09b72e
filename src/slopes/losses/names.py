"""The losses by name. A new one is a file beside this, and an entry here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

from slopes.checks import check_choice, check_range
from slopes.errors import InputError, quoted
from slopes.losses.custom import Custom
from slopes.losses.huber import Huber
from slopes.losses.logistic import Logistic
from slopes.losses.protocol import Loss, PointwiseLoss
from slopes.losses.quantile import Quantile
from slopes.losses.squared import Squared
from slopes.losses.tweedie import Gamma, Poisson, Tweedie

LossName: TypeAlias = Literal[
    "squared", "huber", "quantile", "logistic", "poisson", "gamma", "tweedie"
]
LOSSES: dict[str, Callable[..., Loss]] = {
    loss.name: loss for loss in (Squared, Huber, Quantile, Logistic, Poisson, Gamma, Tweedie)
}
_TAKEN_BY = {"quantile": Quantile.name, "power": Tweedie.name}


def loss_named(
    loss: LossName | PointwiseLoss, quantile: float | None = None, power: float | None = None
) -> Loss:
    """The loss that `slopes.fit` means by these options."""
    if isinstance(loss, str | None):
        check_choice("loss", loss, LOSSES)
    parameters = {}
    if quantile is not None:
        check_range("quantile", quantile, 0, 1)
        parameters["quantile"] = float(quantile)
    if power is not None:
        check_range("power", power, 1, 2, closed=True)
        parameters["power"] = float(power)
    for name in parameters:
        if loss != _TAKEN_BY[name]:
            raise InputError(f'{name} needs loss "{_TAKEN_BY[name]}".')
    return LOSSES[loss](**parameters) if isinstance(loss, str) else Custom.of(loss)


def loss_restored(name: str, parameters: Mapping[str, Any]) -> Loss:
    """The loss that had this `name` and these `parameters` when a model was saved."""
    if name == Custom.name:
        return Custom(str(parameters["title"]))
    check_choice("loss", name, LOSSES)
    try:
        return LOSSES[name](**parameters)
    except TypeError:
        raise InputError(f"{quoted(name)} loss does not take these parameters.") from None
