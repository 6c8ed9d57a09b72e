"""From a plain record to the public class that extends it."""

from __future__ import annotations

from typing import TypeVar

Public = TypeVar("Public")


def promoted(record: object, kind: type[Public], **changes: object) -> Public:
    """The record as its subclass `kind`, with `changes` for any records that it holds."""
    return kind(**vars(record) | changes)
