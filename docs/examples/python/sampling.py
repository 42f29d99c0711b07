"""Samples the frequency and orbital radius of a simulated binary with emcee, with one call of two_f for many walkers."""

import emcee
import numpy as np
from numpy.typing import NDArray

import chirpless

start = 1_370_000_000
known = {"alpha": 4.276, "delta": -0.273, "ref_time": start, "orbit_period": 68_023.7, "orbit_tp": start}
data = chirpless.simulate(
    ifos=["H1", "L1"],
    sqrt_sx=4e-24,
    fmin=99.5,
    band=1,
    tsft=600,
    start_time=start,
    duration=2 * 86400,
    rand_seed=1,
    sources=[known | {"freq": 100.0, "orbit_asini": 1.44, "h0": 6e-25, "cosi": 0.3}],
)

# A flat prior, as around a candidate. exp(F) is the likelihood, maximised over the amplitude parameters.
low, high = np.array([99.999998, 1.439]), np.array([100.000002, 1.441])


def log_posterior(walkers: NDArray[np.float64]) -> NDArray[np.float64]:
    inside = ((low < walkers) & (walkers < high)).all(axis=1)
    freq, asini = walkers[inside].T
    result = np.full(len(walkers), -np.inf)
    result[inside] = data.two_f(freq=freq, orbit_asini=asini, **known) / 2
    return result


np.random.seed(1)
sampler = emcee.EnsembleSampler(32, 2, log_posterior, vectorize=True)
sampler.run_mcmc(np.random.uniform(low, high, (32, 2)), 300)
samples = sampler.get_chain(discard=100, flat=True)

mean, error = samples.mean(axis=0), samples.std(axis=0)
print(f"freq = {mean[0]:.8f} +- {error[0]:.1g} Hz, asini = {mean[1]:.5f} +- {error[1]:.1g} s")
assert (abs(mean - [100.0, 1.44]) < 4 * error).all() and (error < (high - low) / 8).all()
