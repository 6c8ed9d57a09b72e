"""Which kind of standard errors a fit gets."""

from __future__ import annotations

from typing import Any

from slopes.errors import InputError, counted, quoted
from slopes.inference.clustered import CR1, NeweyWest
from slopes.inference.independent import HC1, HC3, Classical, Satterthwaite
from slopes.inference.jackknife import Jackknife
from slopes.inference.sandwich import Errors
from slopes.options import ErrorsName, Options
from slopes.rows.block import Rows
from slopes.rows.keys import Clusters, Keys
from slopes.rows.timeline import Timeline

_BY_NAME: dict[ErrorsName, Errors] = {"hc3": HC3(), "hc1": HC1(), "classical": Classical()}


def errors_for(
    options: Options, rows: Rows, count: int, clusters: tuple[Clusters, ...], keys: Keys
) -> Errors:
    """`clusters` are those of the `keys`, and any stretches of time that serve as clusters."""
    if options.errors == "newey-west" and keys.time:
        return _newey_west(Timeline.of(rows, keys.time, most=count), options.lags)
    if options.errors == "classical" and (family := options.loss.family):
        return Classical(family.dispersion)
    if not clusters:
        return of_independent_rows(options.errors, count)
    return CR1(clusters) if options.errors == "hc1" else Jackknife(clusters)


def of_independent_rows(name: ErrorsName, count: Any) -> Errors:
    """For a fit of `count` rows, or for groups with these counts."""
    return Satterthwaite(HC3(), count) if name == "robust" else _BY_NAME[name]


def check_clusters(keys: Keys) -> None:
    """Refuse clusters that can give no errors, before any work is done."""
    for way in keys.clusters:
        if way.count < 2:
            raise InputError(
                f"Clustered errors need at least 2 clusters, and {quoted(way.name)} has one value."
            )


def _newey_west(timeline: Timeline, lags: int | None) -> NeweyWest:
    times = len(timeline)
    lags = default_lags(times) if lags is None else int(lags)
    if lags >= times or times < 2:
        raise InputError(
            f"{quoted(timeline.column.name)} has {counted(times, 'distinct time')}, which is too "
            f"few for {counted(lags, 'lag')}."
        )
    return NeweyWest(timeline, lags)


def default_lags(times: int) -> int:
    """Newey and West's rule of thumb."""
    return int(4 * (times / 100) ** (2 / 9))
