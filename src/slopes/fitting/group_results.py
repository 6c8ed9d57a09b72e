"""The whole result of one group of a batched fit, made when it is asked for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slopes.compute.arrays import Indices, order_of
from slopes.data.provenance import Provenance
from slopes.fitting.build_result import build_result
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import Problem
from slopes.formula.design import Design
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.inference.calibrate import Trials
from slopes.inference.findings import Estimands, Inference
from slopes.inference.identify import Identification
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import ResidualSums
from slopes.inference.residuals import Residuals
from slopes.inference.sandwich import Sandwich
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.fit import FitResult
from slopes.rows.block import Block, Rows, collect
from slopes.rows.keys import FEWEST_TIMES, Keys
from slopes.rows.source import Held, renumbered
from slopes.solvers.grouped import GroupSolutions


@dataclass(frozen=True)
class GroupSetting:
    """What the groups' problems share."""

    design: Design
    options: Options
    provenance: Provenance
    keys: Keys

    def problem(self, data: Data) -> Problem:
        problem = Problem.of(data, self.design, self.options, None, self.provenance)
        return replace(problem, keys=self.keys) if data.moments.count >= FEWEST_TIMES else problem


class _RowsByGroup:
    """Finds a group's rows among some whose groups are given."""

    def __init__(self, groups: Indices, count: int) -> None:
        self._order = order_of(groups)
        self._starts = np.append(0, np.cumsum(np.bincount(groups, minlength=count)))

    def __getitem__(self, group: int) -> Indices:
        return self._order[self._starts[group] : self._starts[group + 1]]


@dataclass(frozen=True)
class FromRows:
    """Where the rows were kept, a group's own go through the pipeline."""

    setting: GroupSetting
    rows: Rows
    moments: Moments

    @cached_property
    def _blocks(self) -> list[tuple[Block, _RowsByGroup]]:
        count = len(self.moments.count)
        return self.rows.reduce(lambda block: [(block, _RowsByGroup(block.group_codes, count))])

    def __call__(self, group: int) -> FitResult:
        parts = [block[index[group]] for block, index in self._blocks if len(index[group])]
        rows = replace(self.rows, store=Held(renumbered(parts)))
        if len({part.place.file for part in parts}) == 1:
            rows = replace(rows, store=Held([collect(rows)]))
        problem = self.setting.problem(DenseData(rows, self.moments[group]))
        design, target = self.setting.design, self.setting.design.formula.target
        if design.ranges[target][0] <= 0:  # This group's own target may yet be above zero.
            least = min(float(part.y.min()) for part in parts)
            ranges = design.ranges | {target: (least, design.ranges[target][1])}
            problem = replace(problem, design=replace(design, ranges=ranges))
        return fit_problem(problem).result


@dataclass(frozen=True)
class FromSums:
    """Where they were not, the batch has done the descent and the inference."""

    setting: GroupSetting
    data: DenseData
    solved: GroupSolutions
    sums: ResidualSums
    estimands: Estimands
    kind: str
    """Of the standard errors."""
    sandwich: Sandwich
    curved: Indices
    """For each group, the column against which its residuals bend, or -1."""

    @cached_property
    def _samples(self) -> tuple[Residuals, _RowsByGroup]:
        groups = np.concatenate(self.sums.sample_groups)
        return Residuals.joined(self.sums.with_inputs), _RowsByGroup(groups, len(self.curved))

    def __call__(self, group: int) -> FitResult:
        design, every = self.setting.design, self.sandwich
        data = DenseData(self.data.rows, self.data.moments[group], whole=False)
        solution = self.solved.solution(group, data, design.intercept)
        line, parameters = solution.line, design.width + int(design.intercept)
        own_freedom = None if every.own_freedom is None else every.own_freedom[group]
        sandwich = Sandwich(every.whitened[group], every.freedom[group], own_freedom)
        estimands, (samples, index) = self.estimands[group], self._samples
        sample = samples[index[group]]
        inference = Inference(
            squares=float(self.sums.squares[group]),
            parameters=parameters,
            basis=Basis(line.anchor, estimands.root),
            uncertainty=estimands.uncertainty(self.kind, sandwich, data, line),
            heldout=float(self.sums.heldout_squares[group] / data.moments.weight),
            sample=sample,
            trials=Trials([sample]),
            mean_log_weight=self.sums.mean_log_weight(self.data.moments.count)[group],
            influence=self.sums.influence.get(group),
            curved=int(self.curved[group]) if self.curved[group] >= 0 else None,
        )
        return build_result(self.setting.problem(data), solution, inference, Identification())
