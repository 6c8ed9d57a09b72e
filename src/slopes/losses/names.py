"""The losses by name. A new one is a file beside this, and an entry here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

from slopes.checks import check_choice, check_range
from slopes.errors import InputError, quoted
from slopes.losses.custom import Custom
from slopes.losses.huber import Huber
from slopes.losses.protocol import Loss, PointwiseLoss
from slopes.losses.quantile import Quantile
from slopes.losses.squared import Squared

LossName: TypeAlias = Literal["squared", "huber", "quantile"]
LOSSES: dict[str, Callable[..., Loss]] = {"squared": Squared, "huber": Huber, "quantile": Quantile}


def loss_named(loss: LossName | PointwiseLoss, quantile: float | None = None) -> Loss:
    """The loss that `slopes.fit` means by these options."""
    if isinstance(loss, str | None):
        check_choice("loss", loss, LOSSES)
    if quantile is None:
        return LOSSES[loss]() if isinstance(loss, str) else Custom.of(loss)
    check_range("quantile", quantile, 0, 1)
    if loss != Quantile.name:
        raise InputError('quantile needs loss "quantile".')
    return Quantile(float(quantile))


def loss_restored(name: str, parameters: Mapping[str, Any]) -> Loss:
    """The loss that had this `name` and these `parameters` when a model was saved."""
    if name == Custom.name:
        return Custom(str(parameters["title"]))
    check_choice("loss", name, LOSSES)
    try:
        return LOSSES[name](**parameters)
    except TypeError:
        raise InputError(f"{quoted(name)} loss does not take these parameters.") from None
