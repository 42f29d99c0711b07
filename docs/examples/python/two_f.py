"""Maps 2F over frequency and spin-down around a simulated pulsar."""

import numpy as np

import chirpless

start = 1_370_000_000
place = {"alpha": "23:23:28", "delta": "58.8deg", "ref_time": start}
data = chirpless.simulate(
    ifos=["H1", "L1"],
    sqrt_sx=4e-24,
    fmin=99.9,
    band=0.2,
    start_time=start,
    duration=5 * 86400,
    rand_seed=1,
    sources=[place | {"freq": 100.0, "f1dot": -1e-10, "h0": 4e-25, "cosi": 0.3}],
)

freq = 100 + np.linspace(-2e-5, 2e-5, 81)
f1dot = np.linspace(-2e-10, 0, 41)
two_f = data.two_f(freq=freq[:, None], f1dot=f1dot, **place)

row, column = np.unravel_index(two_f.argmax(), two_f.shape)
print(f"2F = {two_f.max():.1f} at {freq[row]:.7f} Hz and {f1dot[column]:.3g} Hz/s")
assert abs(freq[row] - 100) < 2e-6 and abs(f1dot[column] + 1e-10) < 1e-11
