"""From what a command was given to the `Options` that the Python functions would make."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from slopes.losses.names import loss_named
from slopes.options import Options, cluster_of, markers_of


def options_of(given: Mapping[str, Any]) -> Options:
    """The options of a fit. Each is checked there, so a mistake reads as it does from Python."""
    parsed: dict[str, Any] = {
        "loss": loss_named(given.get("loss", "squared"), given.get("quantile"), given.get("power")),
        "where": all_of(given.get("where", [])),
        "cluster": cluster_of(given.get("cluster")),
        "missing": markers_of(given.get("missing")),
    }
    return Options(**fields_of(Options, given) | parsed, only_job=True)


def reading_of(given: Mapping[str, Any], saved: Options) -> Options:
    """A saved model's options, for reading another table in the way given."""
    return saved.reading(**fields_of(Options, given), only_job=True)


def fields_of(record: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that have the name of one of a dataclass's fields."""
    return {field.name: given[field.name] for field in fields(record) if field.name in given}


def all_of(filters: list[str]) -> str | None:
    if len(filters) <= 1:
        return filters[0] if filters else None
    return " and ".join(f"({each})" for each in filters)
