"""How a result shows itself at a prompt and in a notebook."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slopes.results.kinds import Result


class PlainText(str):
    """A str that a prompt or a notebook shows as it would be printed, with no quotes or escapes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class Displayed(ABC):
    @property
    @abstractmethod
    def _record(self) -> Result:
        """The plain record that reports are made from."""

    @abstractmethod
    def summary(self) -> str: ...

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from slopes.report.markup import notebook_html

        return notebook_html(self._record)
