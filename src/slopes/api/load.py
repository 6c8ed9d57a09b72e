"""`load`."""

from __future__ import annotations

import os

from slopes.api.groups import Groups
from slopes.api.keywords import refusing_unknown_options
from slopes.api.model import Model
from slopes.results.file import store
from slopes.results.fit import FitResult


@refusing_unknown_options
def load(path: str | os.PathLike[str]) -> Model | Groups:
    """Read a `Model`, or `Groups`, from a file. Nothing in the file is ever run.

    Args:
        path: What `save` or `slopes fit --save` wrote.

    Raises:
        InputError: The file cannot be read, is damaged, or is from a newer slopes.

    Example:
        >>> import slopes
        >>> slopes.fit("price ~ area", slopes.houses()).save("model.json")
        >>> isinstance(slopes.load("model.json"), slopes.Model)
        True
    """
    result = store.load(path)
    return Model.from_record(result) if isinstance(result, FitResult) else Groups(result)
