import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

LOG = sm.families.links.Log()
THEIRS = {
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(LOG),
    "tweedie": sm.families.Tweedie(LOG, var_power=1.5),
}


@pytest.fixture(scope="session")
def table():
    """Made-up rows, with a target named after each loss. Tests must not change them."""
    random, count = np.random.default_rng(11), 900
    table = pd.DataFrame(
        {
            "x": random.normal(size=count),
            "z": random.uniform(0, 3, count),
            "g": random.choice(["a", "b", "c"], count),
            "firm": random.integers(0, 30, count),
            "years": random.uniform(0.5, 4, count),
            "w": random.integers(1, 5, count),
        }
    )
    line = (0.6 * table.x - 0.3 * table.z + 0.5 * (table.g == "b") + 0.2).to_numpy()
    claims = random.poisson(np.exp(line / 2))
    return table.assign(
        logistic=(random.uniform(size=count) < 1 / (1 + np.exp(-line))).astype(int),
        poisson=random.poisson(np.exp(line) * table.years * random.gamma(3, 1 / 3, count)),
        gamma=random.gamma(2, np.exp(line) / 2),
        tweedie=random.gamma(claims + 1e-300, np.exp(line / 2)) * (claims > 0),
    )


@pytest.fixture(params=list(THEIRS))
def loss(request):
    return request.param


@pytest.fixture(scope="session")
def peer():
    """The same fit by statsmodels, at a tight tolerance."""

    def fit(formula, data, loss, cov_type="nonrobust", cov_kwds=None, **options):
        model = smf.glm(formula, data, family=THEIRS[loss], **options)
        tight = {"tol": 1e-13, "tol_criterion": "params"}
        return model.fit(cov_type=cov_type, cov_kwds=cov_kwds, **tight)

    return fit
