"""`fit` and `fit_arrays`."""

from __future__ import annotations

from slopes.api.keywords import refusing_unknown_options
from slopes.api.model import Model
from slopes.fitting.arrays import GivenArrays, fit_matrix
from slopes.losses.names import LossName, loss_named
from slopes.losses.protocol import PointwiseLoss
from slopes.options import (
    ClusterNames,
    DateOrder,
    DecimalMark,
    Device,
    ErrorsName,
    Markers,
    MethodName,
    Options,
    PenaltyName,
    cluster_of,
    markers_of,
)
from slopes.progress import with_bar


@refusing_unknown_options
@with_bar
def fit(
    formula: str,
    data: object,
    where: str | None = None,
    weights: str | None = None,
    missing: Markers = (),
    loss: LossName | PointwiseLoss = "squared",
    penalty: PenaltyName | None = None,
    errors: ErrorsName = "robust",
    method: MethodName = "auto",
    device: Device | None = None,
    *,
    quantile: float | None = None,
    power: float | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    cluster: ClusterNames = None,
    time: str | None = None,
    lags: int | None = None,
    sheet: str | int | None = None,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    encoding: str | None = None,
    scheduler: str | None = None,
) -> Model:
    """Fit a formula to a table, by minimising

        mean loss + strength × (l1_ratio ‖v‖₁ + (1 − l1_ratio) ‖v‖² / 2s)

    where v is the slopes of the z-scored columns. By default the loss is ½ residual² and there is
    no penalty, which is least squares. s is 1 for ridge on squared loss and for a loss with a link,
    which is half the deviance. Otherwise it is the target's standard deviation.

    Args:
        formula: The target and the terms, such as "log(price) ~ poly(area, 2) + district".
        data: A path or glob; a pandas, Polars, Arrow or Dask frame; or a dict of arrays.
        where: A filter, such as "area > 500 and district != 'North'".
        weights: The column that says how precise each row is. Only their ratios matter, but that
            logistic and Poisson loss take them as trials or exposures in their classical errors.
        missing: Further cells to take as missing, such as -200 or "unknown".
        loss: "squared", "huber" or "quantile". "logistic" for a yes or no, or a share of trials.
            "poisson" for counts, "gamma" for amounts, and "tweedie" for amounts that may be 0;
            these three fit the log of the mean. Or a convex loss of your own: an object with
            `value`, `gradient` and `curvature`, each of which takes the arrays (y, prediction).
        penalty: "ridge", "lasso" or "elasticnet". A penalised fit has no standard errors.
        errors: The kind of standard errors: "robust" allows for uneven noise, and for any
            clusters or time. "hc3", "hc1" (CR1 with clusters), "classical" and "newey-west" are
            those formulas as they stand, for matching published tables.
        method: "auto", or a textbook rule: "gd", "momentum", "cg", "adam" or "sgd".
        device: "cuda" runs the passes over the rows on a GPU.
        quantile: Which one quantile loss fits. 0.5 if not given.
        power: That of Tweedie loss, from 1 (Poisson) to 2 (gamma). 1.5 if not given.
        strength: The penalty's. If it is not given, ten-fold cross-validation chooses it.
        l1_ratio: The lasso's share of an elastic net. 0.5 if not given.
        cluster: A column, or a list of two. Rows that share a value of one may share their noise.
            The standard errors allow for that, and whole clusters are held out.
        time: The column of dates or numbers that puts the rows in order. The standard errors allow
            for noise that runs on, and later rows are predicted from earlier ones. If it is not
            given, it is any input that is a date or is evenly spaced.
        lags: How many times back "newey-west" looks. ⌊4 (times / 100)^(2/9)⌋ if not given.
        sheet: The sheet of an Excel workbook.
        decimal: The decimal mark, where both would fit.
        dates: The order of day, month and year, where more than one would fit.
        encoding: That of a text file, such as "cp1250". It is detected if not given.
        scheduler: The address of a Dask scheduler, whose workers then read the files.

    Raises:
        InputError: The data, formula or an option cannot be used. The message says what to change.

    Example:
        >>> import slopes
        >>> model = slopes.fit("price ~ area + district", slopes.houses(), where="age < 50")
        >>> list(model.coef)
        ['Intercept', 'area', 'district[Meadows]', 'district[Old Town]']
    """
    from slopes.fitting.fit import fit_table

    options = Options(
        where=where,
        weights=weights,
        missing=markers_of(missing),
        loss=loss_named(loss, quantile, power),
        penalty=penalty,
        strength=strength,
        l1_ratio=l1_ratio,
        errors=errors,
        cluster=cluster_of(cluster),
        time=time,
        lags=lags,
        method=method,
        sheet=sheet,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        scheduler=scheduler,
        device=device,
    )
    return Model.from_record(fit_table(formula, data, options))


@refusing_unknown_options
@with_bar
def fit_arrays(
    X: object,
    y: object,
    weights: object = None,
    *,
    intercept: bool = True,
    cluster: object = None,
    time: object = None,
    lags: int | None = None,
    loss: LossName | PointwiseLoss = "squared",
    quantile: float | None = None,
    power: float | None = None,
    penalty: PenaltyName | None = None,
    strength: float | None = None,
    l1_ratio: float | None = None,
    errors: ErrorsName = "robust",
    method: MethodName = "auto",
    device: Device | None = None,
) -> Model:
    """Fit `y` to the columns of `X`, by minimising the same objective as `fit`.

    Args:
        X: A NumPy, SciPy sparse, Dask, CuPy or PyTorch array, which is fitted where it is, and
            whose columns are called x1, x2, … Or a numeric frame, whose columns keep their names.
        y: The target, with a value for each row.
        weights: How precise each row is. Only their ratios matter.
        intercept: Whether to fit one.
        cluster: A label for each row, or a list of two such arrays. It serves as in `fit`.
        time: A number or a date for each row. It serves as in `fit`.
        lags, loss, quantile, power, penalty, strength, l1_ratio, errors, method, device: As in
            `fit`.

    Raises:
        InputError: An array or an option cannot be used. A NaN is refused, with its place.

    Example:
        >>> import slopes
        >>> model = slopes.fit_arrays([[1], [2], [3], [4]], [3.1, 4.9, 7.1, 8.9])
        >>> round(model.coef["x1"], 2)
        1.96
    """
    options = Options(
        loss=loss_named(loss, quantile, power),
        penalty=penalty,
        strength=strength,
        l1_ratio=l1_ratio,
        errors=errors,
        time=None if time is None else "time",
        lags=lags,
        method=method,
        device=device,
    )
    given = GivenArrays.of(X, y, weights, intercept, options, cluster, time)
    return Model.from_record(fit_matrix(given, options))
