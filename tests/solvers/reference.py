"""Objectives, and rival lines for them, in 90-digit decimals or from SciPy's linear programs.

Nothing here uses slopes. A line is its intercept and then its slopes.
"""

from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from functools import cached_property

import numpy as np
import scipy.optimize
from scipy import sparse

DIGITS = 90
EDGE = Decimal("1.35")
EPSILON = np.finfo(float).eps
FAINT = Decimal("1e-50")
exact = np.vectorize(Decimal, otypes=[object])


@dataclass(frozen=True)
class Problem:
    """The weighted mean loss + Σ l1 |slope| + ½ Σ l2 slope²."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    intercept: bool
    loss: str
    quantile: float
    l1: np.ndarray
    l2: np.ndarray
    positive: bool = False

    @cached_property
    def rows(self):
        return np.column_stack([np.full(len(self.y), float(self.intercept)), self.X])

    @cached_property
    def exact_rows(self):
        return exact(self.rows)

    @cached_property
    def shares(self):
        return exact(self.weights) / exact(self.weights).sum()

    @cached_property
    def penalties(self):
        return exact(np.append(0.0, self.l1)), exact(np.append(0.0, self.l2))

    def residual(self, line):
        used = np.flatnonzero(line)
        return exact(self.y) - self.exact_rows[:, used] @ line[used]

    def cost(self, line):
        l1, l2 = self.penalties
        return self.mean_loss(self.residual(line)) + l1 @ abs(line) + l2 @ line**2 / 2

    def mean_loss(self, r):
        if self.loss == "squared":
            return self.shares @ r**2 / 2
        if self.loss == "quantile":
            q = Decimal(self.quantile)
            return self.shares @ np.maximum(q * r, (q - 1) * r)
        return min(_huber(self.shares, r, scale) for scale in _huber_scales(self.shares, r))


def _huber(shares, r, scale):
    outside = 2 * EDGE * abs(r) - EDGE**2 * scale
    return scale + shares @ np.where(abs(r) < EDGE * scale, r**2 / (scale or 1), outside)


def _huber_scales(shares, r):
    """Zero, and the best σ if there is one above it."""
    order = np.argsort(abs(r))
    sizes, shares = abs(r)[order], shares[order]
    inside, room = np.cumsum(shares * sizes**2), 1 - EDGE**2 * (1 - np.cumsum(shares))
    yield Decimal(0)
    for k in np.flatnonzero(room > 0):
        scale = (inside[k] / room[k]).sqrt()
        if k == len(r) - 1 or EDGE * scale <= sizes[k + 1]:
            yield scale
            return


def excess(problem, line):
    """How far the line's cost is above its best rival's, where 1 is the most that is allowed.

    Allowed are a hundred-millionth of the cost, the rounding of the line's own numbers, and what
    the rival gains from differences between columns that are under 1e-12 of their values.
    """
    with localcontext(prec=DIGITS):
        ours = exact(line)
        cost, worst = problem.cost(ours), 0.0
        size = abs(problem.rows)
        rounding = 16 * EPSILON * (abs(problem.y) + size @ abs(line))
        for rival in _rivals(problem, ours):
            best, r = problem.cost(rival), problem.residual(rival)
            slack = rounding + 4e-12 * size @ abs(rival - ours).astype(float)
            allowed = cost / 10**8 + _blur(problem, r, exact(slack)) + FAINT**2
            worst = max(worst, float((cost - best) / allowed))
        return worst


def _blur(problem, residual, slack):
    """What errors of this size in the fitted values may cost, near the minimum."""
    if problem.loss == "squared":
        return problem.shares @ slack**2
    return 3 * problem.shares @ slack


def _rivals(problem, ours):
    if problem.loss == "squared":
        yield _least_squares(problem, problem.shares, exact(problem.y), ours)
        return
    # With σ at zero, Huber loss is a multiple of the median's.
    linear = problem
    if problem.loss == "huber":
        gain = 4 * float(EDGE)
        linear = replace(problem, quantile=0.5, l1=problem.l1 / gain, l2=problem.l2 / gain)
        yield _huber_steps(problem, ours)
    for start in ours, 0 * ours:
        line = _program(linear, start)
        yield _best_between(problem, ours, line) if problem.l2.any() else line


def _best_between(problem, a, b):
    return min((a + (b - a) / 4**k for k in range(16)), key=problem.cost)


def _program(problem, start):
    """The line of least quantile loss, with the ridge term taken as straight near `start`."""
    r, at = problem.residual(start).astype(float), start.astype(float)
    l1, tilt = np.append(0, problem.l1), np.append(0, problem.l2) * at
    kinked = np.flatnonzero(l1)
    shares, q = problem.weights / problem.weights.sum(), problem.quantile
    A = problem.rows * shares[:, None]
    unit = np.abs(r) @ shares + l1 @ abs(at) or 1.0
    scale = np.abs(A).sum(axis=0) + l1 + abs(tilt)
    scale[scale == 0] = 1
    # The variables are the step, then the two parts of each residual and of each kinked slope.
    kinks = sparse.eye_array(len(at), format="csr")[kinked] * (l1 / scale)
    lines, count = sparse.vstack([sparse.csr_array(A / scale), kinks]), len(r) + len(kinked)
    ones = np.ones(len(kinked))
    costs = [tilt / scale, np.full(len(r), q), ones, np.full(len(r), 1 - q), ones]
    reach = 1e3 if problem.l2.any() else None
    result = scipy.optimize.linprog(
        np.concatenate(costs),
        A_eq=sparse.hstack([lines, sparse.eye_array(count), -sparse.eye_array(count)]),
        b_eq=np.append(r * shares, -(l1 * at)[kinked]) / unit,
        bounds=[(reach and -reach, reach)] * len(at) + [(0, None)] * 2 * count,
        options={
            "primal_feasibility_tolerance": 1e-10,
            "dual_feasibility_tolerance": 1e-10,
            "maxiter": 20_000,  # On a few problems the simplex method cycles.
        },
    )
    if result.x is None:
        return start
    return start + exact(result.x[: len(at)] * unit / scale * (abs(A).sum(axis=0) > 0))


def _huber_steps(problem, line):
    """Newton's steps on the line, for as long as they help."""
    for _ in range(4):
        r = problem.residual(line)
        scale = max(*_huber_scales(problem.shares, r), FAINT)
        u = r / scale
        curvature = np.where(abs(u) < EDGE, 1, Decimal("1e-6") / (abs(u) + 1))
        target = exact(problem.y) - r + scale * np.clip(u, -EDGE, EDGE) / curvature
        bottom = _least_squares(problem, 2 * problem.shares * curvature / scale, target, line)
        better, cost = _best_between(problem, line, bottom), problem.cost(line)
        if problem.cost(better) > cost * (1 - Decimal("1e-12")):
            break
        line = better
    return line


def _least_squares(problem, shares, y, start):
    """The minimum of ½ Σ share residual² and the penalty, by an active set."""
    X, (l1, l2) = problem.exact_rows, problem.penalties
    squares = shares @ X**2
    l2 = l2 + FAINT * squares  # It settles what the rows leave open.
    kinked = (l1 > 0) | (problem.positive & (np.arange(len(l1)) > 0))
    line = np.where(squares > 0, start, Decimal(0))
    signs = np.where(kinked, np.sign(line), 0)
    while True:
        free = np.flatnonzero((~kinked | (signs != 0)) & (squares > 0))
        goal = 0 * line
        goal[free] = _ridge(X[:, free], shares, y, l2[free], (l1 * signs)[free])
        crossing = [j for j in free if goal[j] * signs[j] < 0]
        if crossing:
            first = min(crossing, key=lambda j: line[j] / (line[j] - goal[j]))
            line = line + (goal - line) * line[first] / (line[first] - goal[first])
            line[first], signs[first] = Decimal(0), 0
            continue
        line, pull = goal, (shares * (y - X[:, free] @ goal[free])) @ X
        beyond = (pull if problem.positive else abs(pull)) - l1
        gains = np.where(kinked & (signs == 0) & (beyond > 0), beyond**2 / (squares + FAINT**2), 0)
        if not gains.max() > FAINT * (shares @ y**2):
            return line
        signs[gains.argmax()] = np.sign(pull[gains.argmax()])


def _ridge(X, shares, y, l2, tilt):
    """The minimum of ½ Σ share (y − X w)² + ½ Σ l2 w² + tilt · w."""
    if not X.shape[1]:
        return 0 * l2
    with localcontext(prec=2 * DIGITS):
        if X.shape[1] <= 2 * len(X):
            return solve((X.T * shares) @ X + np.diag(l2), (shares * y) @ X - tilt)
        spread = X / l2
        return solve(spread @ X.T + np.diag(1 / shares), y + spread @ tilt) @ spread - tilt / l2


def solve(A, b):
    """A⁻¹ b for a positive definite A, by elimination."""
    both = np.column_stack([A, b])
    for k in range(len(b)):
        row = both[k] / both[k, k]
        both -= np.outer(both[:, k], row)
        both[k] = row
    return both[:, -1]
