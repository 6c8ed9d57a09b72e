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

    def part(self, name: str) -> Any:
        """An attribute of the value, for a field of a record that is `deferrable`."""
        return Deferred(lambda: getattr(self.get(), name))

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.of, (self.get(),)


class _DeferrableField:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, record: object, kind: type | None = None) -> Any:
        if record is None:
            return self
        value = record.__dict__[self._name]
        return value.get() if isinstance(value, Deferred) else value

    def __set__(self, record: object, value: object) -> None:
        record.__dict__[self._name] = value


def deferrable(*fields: str) -> Callable[[type[T]], type[T]]:
    """Let these fields of a dataclass be given a `Deferred`, and be read as its value."""

    def decorate(kind: type[T]) -> type[T]:
        for name in fields:
            setattr(kind, name, _DeferrableField(name))
        return kind

    return decorate
