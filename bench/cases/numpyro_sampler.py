"""Fits a regression with NumPyro, chain after chain. The fixed form runs the chains together."""

import jax
import numpy as np
import numpyro
from numpyro.distributions import Normal
from numpyro.infer import MCMC, NUTS
from stopwatch import FIXED, steady_state

generator = np.random.default_rng(0)
features = generator.normal(size=(1000, 8)).astype(np.float32)
outcomes = (features.sum(axis=1) + generator.normal(size=1000)).astype(np.float32)


def model() -> None:
    weights = numpyro.sample("weights", Normal(0, 1).expand([8]))
    numpyro.sample("outcomes", Normal((features * weights).sum(axis=1), 1), obs=outcomes)


sampler = MCMC(
    NUTS(model),
    num_warmup=60,
    num_samples=60,
    num_chains=2,
    chain_method="vectorized" if FIXED else "sequential",
    progress_bar=False,
)
with steady_state():
    sampler.run(jax.random.PRNGKey(0))
    print(f"mean weight {float(sampler.get_samples()['weights'].mean()):.1f}")
