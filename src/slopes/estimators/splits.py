"""From scikit-learn's `cv` to folds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from slopes.checks import check_range
from slopes.columns import spelt_out
from slopes.compute.arrays import Indices, beside, is_foreign, on_host, widened
from slopes.errors import InputError
from slopes.estimators.inputs import Inputs, fetched
from slopes.hessians.data import Data
from slopes.rows.block import Block, Rows
from slopes.selection.folds import Fold, from_parts


def splits_of(cv: Any, inputs: Inputs, given: Mapping[str, Any]) -> Any:
    """A number of folds as it is, and otherwise each split's rows. The splitter is `given` more."""
    if cv is None or isinstance(cv, Integral):
        return cv
    X = np.empty((inputs.X.shape[0], 0)) if is_foreign(inputs.X) else inputs.X
    more = {name: fetched(value) for name, value in given.items()}
    return list(check_cv(cv).split(X, fetched(inputs.y), **more))


def folds_for(inputs: Inputs, cv: Any, kind: type[Data]) -> tuple[Data, list[Fold]]:
    """Where the held-out parts make up the rows between them, one pass gives every moment.

    `cv` is from `splits_of`.
    """
    count, rows = inputs.X.shape[0], inputs.rows()
    weights = np.ones(count) if inputs.weights is None else on_host(inputs.weights)
    if cv is None or isinstance(cv, Integral):  # Consecutive runs, as in KFold: no copy is needed.
        cv = 5 if cv is None else int(cv)
        check_range("cv", cv, 2, closed=True)
        if cv > count:
            raise InputError(f"Cannot make {cv} folds from n_samples={count}.")
        edges = [k * (count // cv) + min(k, count % cv) for k in range(cv + 1)]
        runs = [slice(*ends) for ends in pairwise(edges) if weights[slice(*ends)].any()]
        train = [rows.map(partial(_outside, run)) for run in runs]
        test = list(map(inputs.rows, runs))
        partition = True
    else:
        splits: list[Any] = [
            [
                np.bincount(np.arange(count)[part], minlength=count).astype(np.int32)
                for part in split
            ]
            for split in cv
        ]
        splits = [(a, b) for a, b in splits if weights @ a and weights @ b]
        train, test = ([_counted(rows, split[side]) for split in splits] for side in (0, 1))
        partition = bool(np.all(sum(b for _, b in splits) == 1)) and all(
            (a + b == 1).all() for a, b in splits
        )
    if len(test) < (2 if partition else 1):
        raise InputError("cv leaves no fold with weight on both sides.")
    if partition:
        return from_parts(rows, train, [kind.read(part) for part in test])
    pairs = zip(train, test, strict=True)
    return kind.read(rows), [Fold(kind.read(a), kind.read(b)) for a, b in pairs]


def _outside(run: slice, block: Block) -> Block:
    numbers = spelt_out(block.place.numbers)
    return block.where((numbers < run.start) | (numbers >= run.stop))


def _counted(rows: Rows, counts: Indices) -> Rows:
    """The rows that a split names. One that it names twice weighs double."""

    def step(block: Block) -> Block:
        own = counts[spelt_out(block.place.numbers)]
        if own.max() > 1:
            block = replace(block, weights=block.weighted(widened(beside(own, block.y))))
        return block.where(own > 0)

    return rows.map(step)
