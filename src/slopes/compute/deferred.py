"""A value that is worked out when it is first wanted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """What the work needs is let go once it is done. A copy or a pickle holds only the value."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work

    @classmethod
    def of(cls, value: T) -> Self:
        return cls(lambda: value)

    def get(self) -> T:
        value = self._work()
        self._work = lambda: value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.of, (self.get(),)
