import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def panel():
    """A made-up, unbalanced panel, in `islands` that share no worker or firm."""

    def make(seed=0, workers=40, firms=8, years=6, islands=1):
        random = np.random.default_rng(seed)
        worker, year = np.divmod(np.arange(workers * years), years)
        firm = random.integers(0, firms, len(worker)) + firms * (worker % islands)
        x, z = random.normal(size=(2, len(worker))) + random.normal(size=workers)[worker] / 2
        effects = (random.normal(size=own.max() + 1)[own] / 3 for own in (worker, firm, year))
        line = 0.5 * x - 0.3 * z + sum(effects)
        table = pd.DataFrame(
            {
                "worker": worker,
                "firm": firm,
                "year": 2001 + year,
                "state": worker % 9,
                "state_year": worker % 9 * years + year,
                "x": x,
                "z": z,
                "w": random.uniform(0.5, 3, len(worker)),
                "squared": line + random.normal(size=len(worker)) * (1 + abs(x)),
                "poisson": random.poisson(np.exp(1.5 + line)),
                "gamma": random.gamma(3, np.exp(line)),
                "logistic": np.where(year < 2, year, random.logistic(size=len(worker)) < line),
            }
        )
        table.loc[year < 2, "logistic"] = (year + random.integers(0, 2, workers)[worker])[
            year < 2
        ] % 2
        kept = table[(year < 3) | (random.uniform(size=len(worker)) < 0.75)]
        return kept.sample(frac=1, random_state=seed).reset_index(drop=True)

    return make
