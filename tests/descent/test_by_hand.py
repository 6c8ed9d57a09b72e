"""Each run is redone in a few lines of NumPy, with no number but those that its summary prints."""

import re
from itertools import count, islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import slopes

HOUSES, F, STEPS = slopes.houses(), "price ~ area + age", 45


class Printed:
    def __init__(self, summary):
        text = " ".join(summary.split())
        constants = re.search(r"Constants: (.*?)\. ", text)
        pairs = re.findall(r"(\w+) = ([^,]+)", constants[1] if constants else "")
        vars(self).update({name: float(value) for name, value in pairs})
        head, *lines = summary.split("\n\n")[1].replace(",", "").splitlines()
        table = {line.split()[0]: [*map(float, line.split()[1:])] for line in lines}
        z = {name: (HOUSES[name] - row[0]) / row[1] for name, row in table.items()}
        self.X, self.y = np.column_stack([np.ones(600), z["area"], z["age"]]), z["price"]
        self.l1 = self.l2 = np.zeros(3)
        for k, name in enumerate(head.split()[4:], start=2):
            setattr(self, name, np.array([0, table["area"][k], table["age"][k]]))
        self.text = text

    def gradient(self, w, rows=slice(None)):
        r = self.X[rows] @ w - self.y[rows]
        if hasattr(self, "delta"):
            r = np.clip(r, -self.delta, self.delta)
        if hasattr(self, "quantile"):
            r = np.where(r > 0, 1 - self.quantile, -self.quantile)
        smooth = r @ self.X[rows] / len(r) + self.l2 * w
        return smooth + np.where(w == 0, -np.clip(smooth, -self.l1, self.l1), self.l1 * np.sign(w))

    def rate_after(self, k):
        if "rate / (1 + k / half_life)" in self.text:
            return self.rate / (1 + k / self.half_life)
        if "rate × 0.5^(k / half_life)" in self.text:
            return self.rate * 0.5 ** (k / self.half_life)
        return self.rate

    def moved(self, w, step, rows=slice(None)):
        side = np.where(w == 0, -self.gradient(w, rows), w)
        return np.where((self.l1 > 0) & ((w + step) * side <= 0), 0, w + step)


def gd(c, w):
    for k in count():
        yield (w := c.moved(w, -c.rate_after(k) * c.gradient(w)))


def momentum(c, w, v=0):
    for k in count():
        v = c.momentum * v - c.rate_after(k) * c.gradient(w)
        yield (w := c.moved(w, v))


def adam(c, w, a=0, s=0):
    for t in count(1):
        a = c.beta1 * a + (1 - c.beta1) * c.gradient(w)
        s = c.beta2 * s + (1 - c.beta2) * c.gradient(w) ** 2
        size = np.sqrt(s / (1 - c.beta2**t)) + c.epsilon
        yield (w := c.moved(w, -c.rate_after(t - 1) * a / (1 - c.beta1**t) / size))


def sgd(c, w):
    random, size, steps = np.random.default_rng(int(c.seed)), int(c.batch_size), count()
    while True:
        for rows in np.split(random.permutation(600), range(size, 600, size)):
            yield (w := c.moved(w, -c.rate_after(next(steps)) * c.gradient(w, rows), rows))


def cg(c, w, d=0, before=1):
    while True:
        g = c.gradient(w)
        d, before = g @ g / before * d - g, g @ g
        yield (w := w - (g @ d) / (d @ (c.gradient(w + d) - g)) * d)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rate": 0.0123456789},
        {"schedule": "inverse"},
        {"schedule": "exponential", "half_life": 20},
        {"loss": "huber", "penalty": "ridge", "strength": 1},
        {"loss": "quantile", "quantile": 0.7},
        {"penalty": "elasticnet", "strength": 6e4, "l1_ratio": 0.9},
    ],
    ids=str,
)
@pytest.mark.parametrize("by_hand", [gd, momentum, adam, sgd])
def test_the_iterates_follow_from_the_summary(by_hand, options):
    start = np.array([0.5, -1, 0.2])
    descent = slopes.descend(
        F, HOUSES, steps=STEPS, start=start, method=by_hand.__name__, **options
    )
    printed = Printed(descent.summary())
    expected = [start, *islice(by_hand(printed, start), STEPS)]
    assert_allclose(descent.trace.parameters, expected, atol=1e-8)
    gradients = [*map(printed.gradient, descent.trace.parameters)]
    assert_allclose(descent.trace.gradient, gradients, atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"penalty": "ridge", "strength": 0.5}])
def test_so_do_those_of_conjugate_gradient(options):
    descent = slopes.descend(F, HOUSES, steps=3, start=1, method="cg", **options)
    expected = list(islice(cg(Printed(descent.summary()), np.ones(3)), 3))
    assert_allclose(descent.trace.parameters[1:], expected, atol=1e-8)


@pytest.mark.parametrize("schedule", ["constant", "inverse"])
@pytest.mark.parametrize("method", ["gd", "momentum", "adam", "sgd"])
def test_the_rate_that_was_printed_gives_the_same_run(method, schedule):
    first = slopes.descend(F, HOUSES, steps=300, method=method, schedule=schedule)
    rate = float(re.search(r"at rate (\S+)", first.summary())[1])
    again = slopes.descend(F, HOUSES, rate, 300, method=method, schedule=schedule)
    assert_equal(again.trace.parameters, first.trace.parameters)
    assert again.summary() == first.summary()


def test_momentum_takes_its_coefficient():
    none, plain = (
        slopes.descend(F, HOUSES, 0.1, 20, **more)
        for more in ({"method": "momentum", "momentum": 0}, {})
    )
    assert_equal(none.trace.parameters, plain.trace.parameters)


def test_batches_come_from_all_of_many_rows(random):
    x = random.normal(size=30_000)
    y = 2 * x + random.normal(size=30_000)
    descent = slopes.descend_arrays(x, y, 0.1, 1, raw=True, method="sgd", batch_size=5)
    rows = np.random.default_rng(0).permutation(30_000)[:5]
    assert_allclose(descent.trace.parameters[1], [y[rows].mean() / 10, x[rows] @ y[rows] / 50])


def test_past_the_room_for_rows_a_sample_stands_in_or_the_loss_is_refused(random, monkeypatch):
    monkeypatch.setattr("slopes.fitting.descent_setup.MAX_CELLS", 1000)
    x = random.normal(size=30_000)
    y = 2 * x + random.normal(size=30_000)
    descent = slopes.descend_arrays(x, y, 0.1, 1, raw=True, method="sgd", batch_size=30_000)
    assert_allclose(descent.trace.parameters[1], [y.mean() / 10, x @ y / 300_000])
    assert "an even sample" in " ".join(descent.summary().split())
    with pytest.raises(slopes.InputError, match="at most 1,000"):
        slopes.descend_arrays(x, y, loss="huber")
